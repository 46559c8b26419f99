"""vLLM's own command line and request classes, with no engine. It runs in vLLM's environment.

`serve ...` is `vllm serve`, but with one fixed reply. It adds what vLLM made of each request to the
file named in REQUESTS_FILE. `parse FILE` replaces the command lines in that file with what vLLM
makes of them.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

os.environ["VLLM_TARGET_DEVICE"] = "cpu"  # with no device, it cannot even make its parser

import msgspec  # noqa: I001 (this folder's name makes vLLM look like the project's own)
from vllm import AsyncEngineArgs, envs
from vllm.config import LoRAConfig
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.entrypoints.openai.completion import protocol
from vllm.entrypoints.serve.lora.protocol import LoadLoRAAdapterRequest, UnloadLoRAAdapterRequest
from vllm.lora.peft_helper import PEFTHelper
from vllm.model_executor.models import registry
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.utils.argparse_utils import FlexibleArgumentParser

REPLY = "Hello there."
ADAPTERS = set()
# It would import itself again for each architecture, to keep CUDA out of this process.
registry._run_in_subprocess = lambda inspect: inspect()


def parse(words):
    parser, command = FlexibleArgumentParser(), ServeSubcommand()
    command.subparser_init(parser.add_subparsers(dest="subparser"))
    arguments = parser.parse_args(words)
    command.validate(arguments)
    arguments.model = arguments.model_tag
    return arguments, AsyncEngineArgs.from_cli_args(arguments).create_model_config()


def describe(words):
    try:
        arguments, model = parse(words)
    except Exception as error:
        return {"error": str(error)}
    kinds = ("tensor", "pipeline", "data")
    sizes = [getattr(arguments, f"{kind}_parallel_size") for kind in kinds]
    return {
        "gpus": sizes[0] * sizes[1] * sizes[2],
        "gpu_share": arguments.gpu_memory_utilization,
        "context": model.max_model_len,
        "quantization": model.quantization,
        "repo_defaults": model.get_diff_sampling_param(),
        "remote_code": model.trust_remote_code,
    }


def complete(body, model, tokenizer):
    request = protocol.CompletionRequest.model_validate(body)
    assert not request.model_extra, f"vLLM would ignore {request.model_extra}"
    assert request.model in {model.served_model_name, *ADAPTERS}
    request.build_tok_params(model).apply_post_tokenization(
        tokenizer, {"prompt_token_ids": request.prompt}
    )
    params = request.to_sampling_params(request.max_tokens, model.get_diff_sampling_param())
    params.verify(model, None, None, tokenizer)
    understood = msgspec.structs.asdict(params) | {"prompt_tokens": len(request.prompt)}
    understood |= {"model": request.model, "adapters": sorted(ADAPTERS)}
    with open(os.environ["REQUESTS_FILE"], "a") as file:
        print(json.dumps(understood, default=str), file=file)

    logprobs = protocol.CompletionLogProbs(token_logprobs=[-1.5])
    choice = {"text": REPLY, "finish_reason": "stop", "logprobs": logprobs}
    fields = {"model": request.model, "choices": [choice | {"index": i} for i in range(params.n)]}
    if request.stream:
        event = protocol.CompletionStreamResponse(**fields).model_dump_json()
        return f"data: {event}\n\ndata: [DONE]\n\n"
    return protocol.CompletionResponse(**fields, usage={}).model_dump_json()


def change_adapters(path, body, arguments):
    assert arguments.enable_lora and envs.VLLM_ALLOW_RUNTIME_LORA_UPDATING
    if path == "/v1/unload_lora_adapter":
        ADAPTERS.remove(UnloadLoRAAdapterRequest.model_validate(body).lora_name)
        return "Removed"
    assert path == "/v1/load_lora_adapter"
    request = LoadLoRAAdapterRequest.model_validate(body)
    sizes = {
        name: getattr(arguments, name) for name in ("max_lora_rank", "max_loras", "max_cpu_loras")
    }
    PEFTHelper.from_local_dir(request.lora_path, None).validate_legal(LoRAConfig(**sizes))
    ADAPTERS.add(request.lora_name)
    return "Added"


def serve(words):
    arguments, model = parse(words)
    tokenizer = cached_tokenizer_from_config(model)

    class Exchange(BaseHTTPRequestHandler):
        def reply(self, status, text=""):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            self.reply(200 if self.path == "/health" else 404)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                assert self.headers["Authorization"] == f"Bearer {envs.VLLM_API_KEY}"
                if self.path == "/v1/completions":
                    answer = complete(body, model, tokenizer)
                else:
                    answer = change_adapters(self.path, body, arguments)
            except Exception as error:
                return self.reply(400, json.dumps({"error": {"message": repr(error)}}))
            self.reply(200, answer)

    ThreadingHTTPServer((arguments.host, arguments.port), Exchange).serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "parse":
        file = Path(sys.argv[2])
        file.write_text(json.dumps([describe(words) for words in json.loads(file.read_text())]))
    else:
        serve(sys.argv[1:])
