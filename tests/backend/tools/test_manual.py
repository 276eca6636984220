import html
import re

import pytest

from backend.tools.pages.meanings import meaning
from isa.description.forms import Forms
from isa.description.inheritance import Description
from isa.description.semantics import Meaning, Vocabulary
from isa.description.targets import load_target, shipped_targets
from isa.description.yaml_tree import Text
from isa.expr import const
from isa.model.effects import guarded
from isa.source import read_text
from tests.browser import browse
from tests.commands import succeed, write

HALF_WRITTEN = """\
# My <em>own</em> machine.
format: 1
word: 16
registers:
  gpr: r0..r7
instructions:
  # Moves
  "<img src=x>":  # Copies "b" & </article> more.
    operands: {a: gpr, b: gpr}
    asm: "mv <$a>, $b # x"
    bits: 0000 ---- 0 a 0 b
  far:
    operands: {to: {unsigned: 16}}
    bits: 11111111 to[15:8] | to[7:0] 00000001
"""


def entry(page, name):
    pattern = f'<article id="op-{re.escape(html.escape(name))}">(.*?)</article>'
    return re.search(pattern, page, re.DOTALL)[1]


def boxes(text):
    """Each box of a diagram: its highest bit, its width and its label."""
    found = re.findall(r'flex:(\d+)"><small><i>(\d+)</i>.*?<b>(.*?)</b>', text)
    return [(int(top), int(width), label) for width, top, label in found]


def plain(text):
    return html.unescape(re.sub("<[^>]*>", "", text))


def check_meanings(name):
    """Read back without any field, each meaning must give the loader's own statements."""
    target = load_target(name)
    spec = Description(target.where.file, read_text(target.where.file)).spec
    forms = Forms(spec.forms, spec.variants, spec.instructions)
    drafts = [d for k, e in spec.instructions.items() for d in forms.drafts(k, forms.shape(e))]
    named = target.register_names
    words = Vocabulary(target, named | {r.name: r for r in named.values()})
    for head, body in spec.functions.items():
        words.add_function(head, body)
    for instr, draft in zip(target.instructions, drafts, strict=True):
        again = Meaning(words, instr.operands, lambda name: None)
        again.run(Text(meaning(draft)))
        pair = guarded(target, again.statements, const(1, 1)), instr.statements
        ours, theirs = ([(s.kind, s.dest, s.args, s.guard) for s in one] for one in pair)
        assert ours == theirs, f"{instr.name}: {meaning(draft)}"
    return {draft.name: meaning(draft) for draft in drafts}


@pytest.mark.parametrize("name", shipped_targets())
def test_a_filled_in_meaning_means_the_same(name):
    assert any(check_meanings(name).values())


def test_filling_in_keeps_the_authors_text_and_adds_brackets(tmp_path):
    source = """\
format: 1
registers: {gpr: r0..r15}
instructions:
  odd:
    operands: {d: gpr, é: gpr}
    bits: op d é 0000
    op: 0110
    sum: é + 0x10
    again: sum
    place: d[7:0]
    both: place = again * op; pc = sum
    does: |
      if (é & 1) == 0: both  # why
      elif sum[3]: pass
      else:
        d = (~sum -
             min(sum, 1))
"""
    assert check_meanings(str(write(tmp_path, "t.yaml", source)))["odd"].split("\n") == [
        "if (é & 1) == 0:",
        "  d[7:0] = (é + 0x10) * 0b0110",
        "  pc = é + 0x10",
        "elif (é + 0x10)[3]:",
        "  pass",
        "else:",
        "  d = (~(é + 0x10) - min(é + 0x10, 1))",
    ]


def test_a_branch_is_drawn_as_in_the_risc_v_specification():
    page = succeed("manual", "-t", "rv32im")
    assert boxes(entry(page, "bne")) == [
        (31, 1, "to[12]"),
        (30, 6, "to[10:5]"),
        (24, 5, "rs2"),
        (19, 5, "rs1"),
        (14, 3, "001"),
        (11, 4, "to[4:1]"),
        (7, 1, "to[11]"),
        (6, 7, "1100011"),
    ]
    assert "-4,096 to 4,094 bytes from pc, a multiple of 2" in plain(page)
    assert "Argumentsa0..a7" in plain(page)


@pytest.mark.parametrize("name", ["toy16", "arm", "hexagon", "gcn"])
def test_every_bit_is_drawn_and_every_link_leads_somewhere(name):
    page, target = succeed("manual", "-t", name), load_target(name)
    drawn = re.findall(r'<div class="encoding">(.*?)</div></div>', page)
    assert len(drawn) == len(target.instructions)
    for instr, text in zip(target.instructions, drawn, strict=True):
        assert sum(width for _, width, _ in boxes(text)) == 8 * instr.size, instr.name
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r' id="(.*?)"', page))


def test_a_half_written_target_and_its_comments(tmp_path):
    page = succeed("manual", "-t", write(tmp_path, "mine.yaml", HALF_WRITTEN))
    assert "<h3>Moves</h3>" in page and 'id="abi"' not in page
    assert "<img" not in page and "<em>" not in page and "My <em>own</em> machine." in plain(page)
    move = entry(page, "<img src=x>")
    for text in ('Copies "b" & </article> more.', "mv <a>, b # x", "meaning is not described"):
        assert text in plain(move)
    assert boxes(move)[0] == (15, 9, "0000 ---- 0")
    far = [(15, 8, "11111111"), (7, 8, "to[15:8]"), (15, 8, "to[7:0]"), (7, 8, "00000001")]
    assert boxes(entry(page, "far")) == far


def test_a_target_with_no_instruction_yet(tmp_path):
    target = write(tmp_path, "mine.yaml", "format: 1\nregisters: {gpr: r0..r7}\n")
    succeed("manual", "-t", target, "-o", tmp_path / "mine.html")
    page = (tmp_path / "mine.html").read_text()
    assert "<b>r7</b>" in page and "<article" not in page


def test_in_a_browser(tmp_path):
    steps = """
      const search = (text) => {
        $("#filter").value = text;
        $("#filter").dispatchEvent(new Event("input"));
        return [texts("#index a"), texts("h4 a"), texts("h2")];
      };
      found.all = search("");
      found.byMeaning = search("SEXT mem8");
      found.alias = search("nop");
      found.none = search("<nothing>");
      search("sub imm");
      found.variants = texts(".does");
      $("#op-sub .operands a").click();
      found.cleared = [$("#filter").value, texts("h4 a").length];
      found.paper = getComputedStyle(document.body).backgroundColor;
      found.fits = document.documentElement.scrollWidth <= innerWidth;
    """
    found = browse(tmp_path, succeed("manual", "-t", "toy"), steps, width=500)
    families = list(dict.fromkeys(instr.family for instr in load_target("toy").instructions))
    assert found["all"][:2] == [families, families] and "Registers" in found["all"][2]
    assert found["byMeaning"] == [["ldsb"], ["ldsb"], ["Instructions"]]
    assert found["alias"] == [[], [], ["Aliases"]] and found["none"] == [[], [], []]
    assert found["variants"] == ["rd = ra - imm"] and found["cleared"] == ["", len(families)]
    assert found["paper"] == "rgb(255, 255, 255)" and found["fits"]
