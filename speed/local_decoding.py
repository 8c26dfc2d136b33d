"""CPU-seconds for an episode of a terse team on one thread: alone, and with others' decoding steps batched.

python speed/local_decoding.py [--episodes 16]
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor

import peft
import torch
import transformers

from aftermap.llm.local import LocalModel, live_model
from aftermap.llm.local_decoding import Decoder
from aftermap.llm.model import Message, ToolSpec

BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROLES = ("orc", "ga")
WORDS = ["flood", "roads", "people", "clinic", "within", "north", "how", "many", "cut", "off", "the", "of", "area"]
ARGUMENTS = {name: {"enum": [f"${word}" for word in WORDS]} for name in ("layer", "within")}
SCHEMA = {"properties": ARGUMENTS | {"m": {"type": "integer", "minimum": 1, "maximum": 999}}, "required": [*ARGUMENTS]}
TOOLS = [ToolSpec(name=f"{word}_count", description="", schema_=SCHEMA) for word in WORDS]


def play(model: LocalModel, seed: int) -> list[tuple[int, ...]]:
    """Two roles take three turns each: about 200 tokens of prompt and 100 of replies."""
    rng, model = random.Random(seed), model.sampled(temperature=1, seed=seed)
    said = {
        role: [Message(role="system", text=role), Message(role="user", text=" ".join(rng.choices(WORDS, k=60)))]
        for role in ROLES
    }
    for role in ROLES * 3:
        reply = model.for_role(role).complete(said[role], tools=TOOLS)
        said[role] += [reply.message, Message(role="tool", text="$s1")]
    return [(len(each.prompt), *each.tokens) for each in model.generations or ()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=16)
    episodes = parser.parse_args().episodes
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(BACKBONE)
    backbone = transformers.AutoModelForCausalLM.from_pretrained(BACKBONE, dtype=torch.float32)
    network = peft.get_peft_model(backbone, peft.LoraConfig(r=16, target_modules="all-linear"), adapter_name=ROLES[0])
    network.add_adapter(ROLES[1], peft.LoraConfig(r=16, target_modules="all-linear"))

    def measure(label: str, count: int, threads: int, *, packed: bool = True) -> list[list[tuple[int, ...]]]:
        model = live_model(network, tokenizer)
        if not packed:
            model._loaded.decoder = Decoder(network)
        started = time.process_time()
        with ThreadPoolExecutor(threads) as pool:
            played = list(pool.map(lambda seed: play(model, seed), range(count)))
        print(f"{label}: {(time.process_time() - started) / count:.2f} CPU-seconds an episode")
        return played

    plain = measure("through transformers and peft", 1, 1, packed=False)
    alone = measure("alone", 2, 1)
    together = measure(f"{episodes} at once", episodes, episodes)
    written = sum(len(turn) - 1 for turns in together for turn in turns) / episodes
    held = sum(turn[0] + len(turn) - 1 for turns in together for turn in turns[-2:]) / episodes
    same = plain == alone[:1] and alone == together[:2]
    print(f"{held - written:.0f} tokens read, {written:.0f} written; same replies: {same}")


if __name__ == "__main__":
    main()
