"""Commands for the inbox: showing requests, and answering them."""
