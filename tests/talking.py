"""Stand-ins for language models: a player that knows chats by heart, a faulty server, and tiny untrained models."""

import json
import random
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEMPLATE = (
    "{% for each in messages %}<{{ each.role }}> {{ each.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}<assistant> {% endif %}"
)


def parrot_of(chats):
    """A player that has learned the chats by heart, and fails on any history that is not in them."""
    learned = {}
    for chat in chats:
        messages = chat["messages"]
        learned |= {json.dumps(messages[:turn]): messages[turn]["content"] for turn in range(2, len(messages), 2)}
    return lambda histories: [learned[json.dumps(history)] for history in histories]


def tokens_in(messages):
    return sum(len(each["content"]) for each in messages) // 4


def completion(content, messages=(), ending="stop", written=2):
    usage = {"prompt_tokens": tokens_in(messages), "completion_tokens": written}
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": ending}], "usage": usage}


def error(status, message):
    return status, {"error": {"message": message}}


OVERFLOW = error(400, "This model's maximum context length is exceeded.")
TIMEOUT = None, None
FAULTS = {
    "rate limit": error(429, "Slow down."),
    "timeout": TIMEOUT,
    "empty reply": completion(None),
    "error in a 200": error(200, "The provider is overloaded."),
    "page in a 200": (200, "<html>Bad gateway</html>"),
    "outage": error(503, "Unavailable."),
}


def with_faults(answer, share, context):
    """`answer`, but overflowing beyond `context` tokens, and with each fault in turn for a `share` of new requests."""
    seen, made, lock = set(), Counter(), threading.Lock()

    def faulty(messages):
        with lock:
            key = json.dumps(messages)
            is_new = key not in seen
            seen.add(key)
            if tokens_in(messages) > context:
                made["overflow"] += 1
                return OVERFLOW
            if is_new and random.Random(key).random() < share:
                made[fault := min(FAULTS, key=made.__getitem__)] += 1
                return FAULTS[fault]
        return answer(messages)

    return faulty, made


@contextmanager
def serving(answer):
    """A chat server on loopback. `answer(messages)` gives a status and a body. Yields its URL and its requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
            status, body = answer(request["messages"])
            if status is None:
                self.rfile.read(1)  # until the client gives up
                return
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, request, address):
            """A client that was killed cannot be answered."""

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


def tiny_model(words, kind="llama", template=TEMPLATE, context=2048):
    """An untrained model, and a tokenizer with a token for each of `words`."""
    import tokenizers
    import transformers

    marks = ["<end>", "<unk>", "<system>", "<user>", "<assistant>"]
    ids = {word: index for index, word in enumerate(dict.fromkeys([*marks, *words]))}
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, "<unk>"))
    splitter.normalizer = tokenizers.normalizers.Lowercase()
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, eos_token="<end>", pad_token="<end>", extra_special_tokens=marks[1:]
    )
    tokenizer.chat_template = template
    transformers.set_seed(0)
    shared = {"vocab_size": len(ids), "eos_token_id": 0, "pad_token_id": 0}
    if kind == "t5":
        sizes = {"d_model": 16, "d_ff": 16, "num_layers": 1, "num_heads": 1, "initializer_factor": 5.0}
        config = transformers.T5Config(decoder_start_token_id=0, **shared, **sizes)
        return transformers.T5ForConditionalGeneration(config), tokenizer
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 1, "max_position_embeddings": context, "initializer_range": 0.5}
    window = {"sliding_window": 32} if kind == "mistral" else {}
    config = transformers.AutoConfig.for_model(kind, bos_token_id=0, **shared, **sizes, **window)
    return transformers.AutoModelForCausalLM.from_config(config), tokenizer
