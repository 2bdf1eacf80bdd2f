"""The client side of ACP v1, as synchronous state machines that a simulation can drive."""
