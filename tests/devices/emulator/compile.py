#!/usr/bin/python3
"""Builds a CUDA kernel for the host, to run on the stand-in card: `compile.py FILE` replaces the
source in FILE with a library. Each inline PTX instruction becomes a call of the function in ptx.hpp
that has its name, so a wrong opcode or order of operands shows."""

import re
import subprocess
import sys
from pathlib import Path

STRING = r'"(?:[^"\\]|\\.)*"'
COMPILER = ["g++", "-std=c++17", "-w", "-O1", "-fno-strict-aliasing", "-x", "c++"]


def split(text: str, start: int, mark: str) -> tuple[list[str], int]:
    """The parts between `mark`s up to the bracket that closes them, and the place after it."""
    parts, depth = [""], 0
    for token in re.compile(STRING + "|.", re.S).finditer(text, start):
        depth += (token[0] in "({[") - (token[0] in ")}]")
        if depth < 0:
            return parts, token.end()
        if depth == 0 and token[0] == mark:
            parts.append("")
        else:
            parts[-1] += token[0]
    return parts, len(text)


def instruction(text: str) -> str:
    if shared := re.fullmatch(r"\.shared \.align 1024 \.b8 (\w+)\[(\d+)\]", text):
        return f"const unsigned {shared[1]} = declare_shared({shared[2]});"
    if text.startswith(".reg .b16"):
        return text.replace(".reg .b16", "unsigned short") + ";"
    name, _, rest = text.partition(" ")
    rest = re.sub(r"\{(.*?)\}", lambda m: "{&" + m[1].replace(", ", ", &") + "}", rest)
    shape = re.search(r"(?<=m64n)\d+", name)
    name = re.sub(r"\W+", "_", re.sub(r"(?<=m64n)\d+", "", name))
    return f"{name}{f'<{shape[0]}>' if shape else ''}({re.sub(r'[][]', '', rest)});"


def statement(parts: list[str]) -> str:
    operands = [item for part in parts[1:3] for item in split(part, 0, ",")[0] if item.strip()]
    lines = [f"auto &&o{n} = {item[item.index('(') :]};" for n, item in enumerate(operands)]
    text = "".join(piece[1:-1] for piece in re.findall(STRING, parts[0])).replace("%", "o")
    lines += [instruction(each.strip()) for each in text.strip("{ }").split(";") if each.strip()]
    return "do { " + " ".join(lines) + " } while (0)"


def main(file: Path) -> None:
    text = subprocess.check_output([*COMPILER, "-E", "-P", file], text=True)
    while found := re.search(r"\basm( volatile)?\s*\(", text):
        parts, end = split(text, found.end(), ":")
        text = text[: found.start()] + statement(parts) + text[end:]
    entry = re.findall(r"mr_\w+_kernel", text)[-1]
    source = f'#include "{Path(__file__).with_name("ptx.hpp")}"\n{text}\nLAUNCHER({entry})\n'
    command: list[str | Path] = [*COMPILER, "-shared", "-fPIC", "-o", file, "-"]
    subprocess.run(command, input=source, text=True, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
