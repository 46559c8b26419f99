"""Experiments on stand-in endpoints."""


def start_experiment(server, fields=None, **shares):
    """Returns its path. The first share is the control's."""
    body = {"name": "Trial", "arms": arms_with(**shares)} | (fields or {})
    return "/experiments/" + server.post("/experiments", body)["experiment_id"]


def arms_with(**shares):
    return [{"submission_id": name, "percentage": share} for name, share in shares.items()]


def chat(server, user, *texts, key=...):
    """The texts take turns, from the user's. Returns the response."""
    roles = ("user", "assistant")
    messages = [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]
    body = {"model": "champion", "messages": messages, "user": user}
    return server.request("POST", "/v1/chat/completions", body, key)


def arms_of(server, users, text="Hello.", key=...):
    """Who answers each user; None for an error."""
    return {user: chat(server, str(user), text, key=key).json().get("model") for user in users}


def mean(arm, metric):
    return arm["metrics"][metric]["mean"]
