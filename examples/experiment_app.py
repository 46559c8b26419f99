"""A chat app with simulated users, to try an experiment on. It knows nothing of the experiment.

Set CORRAL_URL, and CORRAL_KEY to an app's key. The argument is the number of new users.
"""

import os
import random
import sys
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from openai import APIStatusError, OpenAI
from openai.types.chat import ChatCompletionMessageParam

url = os.environ.get("CORRAL_URL", "http://127.0.0.1:8700")
client = OpenAI(base_url=f"{url}/v1", api_key=os.environ["CORRAL_KEY"], max_retries=0)
LINES = ["Hello!", "I had a long day.", "What should I cook?", "Tell me more.", "Good night."]


def visit(user: str) -> str:
    """These users mostly go on if a reply asks them something. Returns who answered them."""
    messages: list[ChatCompletionMessageParam] = [{"role": "system", "content": "Ada is a friend."}]
    for line in LINES:
        messages.append({"role": "user", "content": line})
        try:
            turn = client.chat.completions.create(model="champion", messages=messages, user=user)
        except APIStatusError:
            return "an error"
        reply = turn.choices[0].message.content or ""
        messages.append({"role": "assistant", "content": reply})
        if random.random() > (0.85 if "?" in reply else 0.4):
            return turn.model
    signal = {"user_id": user, "name": "finished_chat", "completion_id": turn.id}
    client.post(f"{url}/signals", body=signal, cast_to=object)
    return turn.model


users = [uuid.uuid4().hex for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 100)]
with ThreadPoolExecutor(4) as pool:
    for answerer, count in sorted(Counter(pool.map(visit, users)).items()):
        print(f"{count} users got {answerer}")
