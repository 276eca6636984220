import json
import re

import pytest

from tests.browser import browse
from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT

MIX = """\
define i32 @mix(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  %same = sub i32 %sum, %b
  %product = mul i32 %same, %b
  %result = xor i32 %product, %a
  ret i32 %result
}
define i32 @"</script><img src=x>"(i32 %a) {
  %b = add i32 %a, 1
  ret i32 %b
}
"""
LOOP = """\
@table = internal global [8 x i32] zeroinitializer
declare i32 @g(i32)
define i32 @first(i32 %a) {
  ret i32 %a
}
define i32 @loop(i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %at = getelementptr i32, ptr @table, i32 %i
  %x = load i32, ptr %at
  %y = call i32 @g(i32 %x)
  %more = add i32 %sum, %y
  %next = add i32 %i, 1
  %go = icmp slt i32 %next, %n
  br i1 %go, label %body, label %done
done:
  ret i32 %more
}
"""


def explain(*args):
    """Each function's replacements and columns, by name; of two passes of one name, the later."""
    data = re.search(r'application/json">(.*?)</script>', succeed("explain", *args))[1]
    return {
        f["name"]: {"replacements": f["replacements"]} | {c["name"]: c for c in f["columns"]}
        for f in json.loads(data)
    }


def text(parts):
    return "".join(part if isinstance(part, str) else part[0] for part in parts)


def values(column, pattern):
    """The visible values of the first row that matches."""
    parts = next(parts for _, parts in column["rows"] if re.search(pattern, text(parts)))
    return [part[1] for part in parts if isinstance(part, list) and part[0]]


@pytest.mark.parametrize("target", ["toy", "toy16", "hexagon"])
def test_the_last_column_is_what_compile_writes(tmp_path, target):
    path = write(tmp_path, "loop.ll", LOOP)
    [columns] = explain("-t", target, path, "--function", "loop", "--verify").values()
    rows = columns["assembly"]["rows"]
    shown = " ".join(text(parts) for _, parts in rows).split()
    assert " ".join(shown) in " ".join(succeed("compile", "-t", target, path).split())
    assert {13, 14, 15} <= {line for line, _ in rows}  # the load, the call and the sum


@pytest.mark.parametrize("target", ["toy", "rv32im"])
def test_a_value_keeps_its_name_from_the_input_to_the_assembly(tmp_path, target):
    columns = explain("-t", target, write(tmp_path, "mix.ll", MIX))["mix"]
    result, product, a = values(columns["input"], "xor")
    assert values(columns["read"], "xor") == [result, product, a]
    a = dict(columns["replacements"])[a]  # lowering makes arguments anew
    for name in ("lower", "select", "regalloc", "assembly"):
        first, *inputs = values(columns[name], "xor|eor")
        assert (first, sorted(inputs)) == (result, sorted([product, a])), name


def test_inputs_that_allocation_exchanges_keep_their_own_names(tmp_path):
    source = """define i16 @f(i16 %a, i16 %b, ptr %p) {
      %x = xor i16 %a, %b
      store volatile i16 %x, ptr %p
      store volatile i16 %KEPT, ptr %p
      ret i16 0\n}"""
    for kept in "ab":
        path = write(tmp_path, "f.ll", source.replace("KEPT", kept))
        columns = explain("-t", "toy16", path)["f"]
        x = values(columns["input"], "xor")[0]
        survivor = values(columns["input"], f"volatile i16 %{kept}")[0]
        assert values(columns["assembly"], "xor") == [x, dict(columns["replacements"])[survivor]]


def test_a_value_is_followed_through_its_spill_and_reload(tmp_path):
    lines = [f"%v{n} = load volatile i32, ptr %p" for n in range(20)]
    lines += [f"store volatile i32 %v{n}, ptr %p" for n in range(20)]
    source = "\n".join(["define void @f(ptr %p) {", *lines, "ret void", "}"])
    columns = explain("-t", "toy", write(tmp_path, "f.ll", source))["f"]
    slots, reloads = {}, 0
    for _, parts in columns["assembly"]["rows"]:
        access = re.search(r"(ldw|stw) (\w+), \[(?:sp|r15) \+ (\d+)\]", text(parts))
        held = [part[1] for part in parts if isinstance(part, list)]
        if access and held and access[1] == "stw":
            slots[access[3]] = held
        elif access and held:
            assert slots[access[3]] == held
            reloads += 1
    assert reloads == columns["regalloc"]["counters"]["regalloc.reloads"] > 0


def test_a_rule_is_quoted_from_its_file(tmp_path):
    rule = "mine:\n  rule: (a + b) - b => a  # <b>"
    indented = rule.replace("\n", "\n  ")
    target = write(tmp_path, "t.yaml", f"format: 1\nextends: toy\ncombines:\n  {indented}\n\n")
    page = succeed("explain", "-t", target, write(tmp_path, "mix.ll", MIX))
    columns = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])[0]["columns"]
    fired = [(column["name"], one) for column in columns for one in column.get("rules", [])]
    assert fired == [
        ("combine", {"name": "mine", "count": 1, "place": f"{target}:4", "text": rule})
    ]
    assert str(ROOT) not in page


def test_the_words_of_a_wide_value_are_its_replacements(tmp_path):
    columns = explain("-t", "toy16", write(tmp_path, "mix.ll", MIX))["mix"]
    result = values(columns["input"], "xor")[0]
    rows = [{"rows": [row]} for row in columns["assembly"]["rows"] if "xor" in text(row[1])]
    words = [new for old, new in columns["replacements"] if old == result]
    assert len(words) == 2 and sorted(words) == sorted(values(row, "xor")[0] for row in rows)


def test_patterns_and_peepholes_are_noted(tmp_path):
    source = """format: 1
extends: toy
patterns:
  fused: "(a + b) - b => or $out, $a, $a"
peepholes:
  plus-one: {match: "add $d, $a, 1", replace: "sub $d, $a, -1"}
"""
    target, path = write(tmp_path, "t.yaml", source), write(tmp_path, "mix.ll", MIX)
    first, second = explain("-t", target, path, "--disable", "combine").values()
    assert [rule["name"] for rule in first["select"]["rules"]] == ["fused"]
    assert [rule["text"] for rule in second["peephole2"]["rules"]] == [source.split("\n")[5][2:]]


def test_machine_ir_and_skipped_passes(tmp_path):
    source = "f:\n  COPY %x, a0\n  addi %y, %x, 1\n  COPY a0, %y\n  ret\n"
    columns = explain("-t", "rv32im", write(tmp_path, "f.mir", source), "--disable", "cse")["f"]
    assert "cse" not in columns and columns["hoist"]["rows"] is None
    assert values(columns["assembly"], "addi") == ["y", "x"]


@pytest.mark.parametrize(
    ("name", "source", "options", "message"),
    [
        ("a.ll", MIX, ["--function", "mixx"], "no function 'mixx'; did you mean 'mix'?"),
        ("a.ll", "@x = global i32 0\n", [], "no function here"),
        ("a.s", "ret\n", [], "name it .c, .ll, .ir or .mir"),
        ("a.ll", "define i32 @f() {\n  ret i32 %lost\n}\n", [], "a.ll:2:"),
    ],
)
def test_bad_input_writes_no_page(tmp_path, name, source, options, message):
    page = tmp_path / "out.html"
    outcome = isaforge("explain", "-t", "toy", write(tmp_path, name, source), *options, "-o", page)
    assert outcome.status == 1 and message in outcome.err and not page.exists()


def test_in_a_browser(tmp_path):
    page = succeed("explain", "-t", "rv32im", write(tmp_path, "mix.ll", MIX))
    steps = """
      const open = () => $$(".column:not(.folded)").map((one) => one.dataset.pass);
      found.open = open();
      found.rules = texts("[data-pass=combine] .rule pre");
      $$("[data-pass=input] .value").find((one) => one.textContent === "%product").click();
      for (const pass of ["input", "select", "assembly"]) {
        found[pass] = texts(`[data-pass=${pass}] .chosen`);
      }
      found.related = texts("[data-pass=assembly] .related");
      $("[data-pass=cse] .title").click();
      found.unfolded = texts("[data-pass=cse] .chosen");
      document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
      found.left = $$(".chosen, .related").length;
      $$("[data-pass=input] .value").find((one) => one.textContent === "%same").click();
      found.replacements = texts("[data-pass=assembly] .chosen");
      $("#ends").click();
      found.ends = open();
      $("#function").selectedIndex = 1;
      $("#function").dispatchEvent(new Event("change"));
      found.names = [$("#function").value, texts("[data-pass=read] .row")[0], $$("img").length];
      found.paper = getComputedStyle(document.body).backgroundColor;
      found.fits = document.documentElement.scrollWidth <= innerWidth;
    """
    found = browse(tmp_path, page, steps, width=500, dark=True)
    assert {"input", "combine", "select", "assembly"} <= set(found["open"])
    assert "cse" not in found["open"] and found["ends"] == ["input", "assembly"]
    assert any("(a + b) - b => a" in rule for rule in found["rules"])
    assert found["input"] == ["%product"] * 2 and found["left"] == 0
    assert found["select"] == found["unfolded"] == [found["select"][0]] * 2
    [multiply] = found["related"]
    assert multiply.startswith("mul") and found["assembly"] == [multiply.split()[1][:-1]] * 2
    assert found["replacements"] == ["a0", "a0"]  # %same is %a, in the product and the result
    assert found["names"] == ["</script><img src=x>", '"</script><img src=x>":', 0]
    assert found["paper"] != "rgb(255, 255, 255)" and found["fits"]
