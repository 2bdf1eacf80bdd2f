"""A dialog, as a person drives it."""

from tests.rig.product import Run, script


class Dialog(Run):
    @classmethod
    def start(cls, product, code="say('Hello.')", project=None, **choices):
        path = f"/projects/{project or product.project()}/dialogs"
        return cls(product, product.post(path, text=script(code), **choices)["id"])

    def try_send(self, text, **options):
        return self.product.http.post(f"/runs/{self.id}/messages", json={"text": text}, **options)

    def send(self, code):
        self.product.post(f"/runs/{self.id}/messages", text=script(code))
        return self

    def idle(self):
        self.wait(lambda: self["awaits_message_from"])
        return self

    def end(self):
        self.product.post(f"/runs/{self.id}/end-dialog")
        return self

    def states(self):
        found = self.product.get(f"/runs/{self.id}/messages")["items"]
        return [each["state"] for each in reversed(found)]
