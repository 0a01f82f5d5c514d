"""The tutorial works as written, the manual's links and quotations hold, and man/ is up to date."""

import re
import shlex

from support import ROOT, TestCase, Tmux

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE_FOLDERS = "app base cli core eval llm project scripts sessions spec tui"
END_OF_OUTPUT = "=== end of output ==="

# What differs between machines and runs. A speed-up is dropped, since noise can add or remove one.
VARYING = [
    (r"/\S+/kbench-tutorial", "FOLDER"),
    (r"^[0-9a-f]{7,} ", "COMMIT "),
    (r", [\d.]+x the start", ""),
    (r"[\d.]+ (ns|us|ms|s)\b", "TIME"),
    (r"\d[\d.]*", "N"),
    (r"\s+", " "),
]


def masked(line: str) -> str:
    for pattern, replacement in VARYING:
        line = re.sub(pattern, replacement, line)
    return line.strip()


def tutorial_steps() -> list[tuple[str, list[str]]]:
    """Each shell command of the tutorial, with the lines of output that the tutorial shows."""
    text = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"(?:Save this as `(\S+)`:\n\n)?^```\w*\n(.*?)^```", text, re.S | re.M)
    steps: list[tuple[str, list[str]]] = []
    for name, block in blocks:
        if name:
            steps.append((f"printf %s {shlex.quote(block)} > {name}", []))
            continue
        for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = entry.splitlines()
            steps.append((command, shown))
    return steps


def without_code_blocks(text: str) -> str:
    return re.sub(r"^```.*?^```", "", text, flags=re.S | re.M)


def anchors_of(text: str) -> set[str]:
    """The names that GitHub gives a page's headings."""
    titles = re.findall(r"^#+ (.*)", without_code_blocks(text), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def product_source() -> str:
    """Adjacent string literals are joined, so that a message can be found in one piece."""
    paths = [path for folder in SOURCE_FOLDERS.split() for path in (ROOT / folder).rglob("*")]
    text = "".join(path.read_text(errors="replace") for path in paths if path.is_file())
    return re.sub(r'"\s*\\?\n\s*"', "", text)


class ManualTest(TestCase):
    def assert_shows(self, output: str, shown: list[str]) -> None:
        """In the tutorial, three dots stand for lines that are left out, or for a line's end."""
        lines = [masked(line) for line in output.splitlines()]
        for line in map(masked, shown):
            if line.endswith("..."):
                is_there = any(each.startswith(line.removesuffix("...")) for each in [*lines, ""])
            else:
                is_there = line in lines
            self.assertTrue(
                is_there, f"docs/tutorial.md shows {line!r}, which is not in:\n{output}"
            )

    def test_the_tutorial_prints_what_it_shows(self):
        (self.folder / "build").symlink_to(self.program.parent)
        (self.home / ".config/kbench-tui/config.ini").write_text("device = sim\n")
        steps = tutorial_steps()
        script = "".join(f"{command} 2>&1\necho {END_OF_OUTPUT} $?\n" for command, _ in steps)
        printed = self.command("bash", "-c", script).stdout
        results = re.findall(rf"(.*?){END_OF_OUTPUT} (\d+)\n", printed, re.S)
        for (command, shown), (output, status) in zip(steps, results, strict=True):
            is_rejection = any(line.startswith("wrong: ") for line in shown)
            self.assertEqual(int(status), int(is_rejection), f"{command}\n{output}")
            self.assert_shows(output, shown)

        session = self.kbench_json("show", self.home / "kbench-tutorial/fast")
        made = [(each["origin"], each["status"]) for each in session["candidates"]]
        self.assertEqual(made, [("start", "ok"), ("tuner", "ok"), ("tuner", "ok"), ("model", "ok")])

    def test_every_link_leads_to_a_page_and_a_heading(self):
        broken = []
        for page in PAGES:
            text = without_code_blocks(page.read_text())
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors_of(target.read_text())):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])

    def test_the_index_lists_every_page(self):
        listed = re.findall(r"\]\((\w+\.md)", (ROOT / "docs/README.md").read_text())
        self.assertEqual({*listed, "README.md"}, {page.name for page in ROOT.glob("docs/*.md")})

    def test_troubleshooting_quotes_messages_that_the_program_has(self):
        source = product_source()
        quotations = re.findall(r"^> `(.*)`$", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
        self.assertTrue(quotations)
        parts = [part.strip() for quotation in quotations for part in quotation.split("…")]
        self.assertEqual([part for part in parts if part not in source], [])

    def test_the_manual_lists_every_action_as_plain_text(self):
        roff = self.kbench("manual").stdout
        table = (ROOT / "tui/actions/actions.c").read_text()
        helps = re.findall(r'^    \{"[\w-]+", "[^"]+", "([^"]+)"', table, re.M)
        self.assertGreater(len(helps), 60)
        self.assertEqual([text for text in helps if text not in roff], [])
        self.assertIn(".TP\n\\fB\\&Q Ctrl\\-C F10\\fR (\\&quit)\n\\&Save and quit.\n", roff)

    def test_the_pages_are_up_to_date(self):
        pages = ROOT / "man"
        self.assertEqual(self.kbench("manual").stdout, (pages / "kbench-tui.1").read_text())
        rules = re.findall(
            r"format_page,(kbench-\w+),(.*),(\w+)\)", (ROOT / "mk/install.mk").read_text()
        )
        self.assertEqual(len(rules), 4)
        for name, summary, page in rules:
            made = self.command(ROOT / "scripts/man-page", name, summary, ROOT / f"docs/{page}.md")
            self.assertEqual(made.stdout, (pages / f"{name}.5").read_text(), "run make man")

    def complete(self, line):
        script = (
            'source "$0"; COMP_LINE="$1 $2"; COMP_POINT=${#COMP_LINE};'
            '_kbench_tui "$1"; echo "${COMPREPLY[@]}"'
        )
        file = ROOT / "completions/kbench-tui.bash"
        return self.command("bash", "-c", script, file, self.program, line).stdout.split()

    def test_bash_completes_commands_options_tasks_and_sessions(self):
        self.write("kbench-sessions/dot-1/session.db", "")
        self.write("spmv_e.ini", "")
        for line, words in {
            "res": ["resume"],
            "run --budg": ["--budget"],
            "export demo --t": ["--t4", "--torch", "--trials"],
            "run --no-sanit": ["--no-sanitizer"],
            "run --device cpu spmv_e": ["spmv_ell", "spmv_e.ini"],
            "run spmv_ell:b": ["bf16", "bf16:large"],
            "run spmv_ell:bf16:": ["large"],
            "check dot spmv_el": [],
            "suite dot spars": ["sparse"],
            "suite msk": ["mskernelbench"],
            "replay d": ["demo", "dot-1"],
            "run dot --preset g": ["geak"],
            "run dot --model f": ["folder:"],
        }.items():
            self.assertEqual(self.complete(line), words, line)

    def test_completion_offers_every_strategy_and_theme(self):
        for command, option in (("run", "strategy"), ("simulate", "strategy"), ("run", "theme")):
            described = self.kbench(command, "--help").stdout.split(f"  --{option} ")[1]
            described = described.split("(default")[0].split(":", 1)[-1]
            named = set(re.findall(r"[a-z-]+(?=,|;|\s+or\s|\s*$)", described)) - {"file"}
            self.assertEqual(set(self.complete(f"{command} --{option} ")), named)

    def test_zsh_completes_commands_options_and_tasks(self):
        self.require("tmux", "zsh")
        shell = Tmux(["zsh", "-f"], size=(200, 24), env={"OURS": str(ROOT / "completions")})
        self.addCleanup(shell.close)
        shell.type("fpath=($OURS $fpath); autoload compinit; compinit -u -D; PS1=$((6 * 7))'> '\n")
        shell.wait_for_text("42>")
        shell.type(f"{shlex.quote(str(self.program))} che\tmatm\t")
        shell.wait_for_text(" check matmul")
        shell.type(" --devi\tcp\t")
        shell.wait_for_text(" --device cpu")
        shell.type(" --model fol\tmail")
        shell.wait_for_text(" --model folder:mail")
