package format

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"
)

func TestNumbers(t *testing.T) {
	for _, test := range [][2]string{
		{Count(1234567), "1,234,567"}, {Number(0.012345), "0.0123"}, {Number(99.96), "100"}, {Rate(12345.6), "12,346/s"},
		{Percent(0, 0), "0%"}, {Percent(1, 1e6), "<0.01%"}, {Percent(999_999, 1e6), ">99.9%"}, {Percent(5, 5), "100%"},
		{Seconds(0.00084), "840µs"}, {Seconds(0.01254), "12.5ms"}, {Seconds(0.9999), "1s"}, {Seconds(125.2), "2m5s"},
		{Duration(4*time.Hour + 10*time.Minute), "4h10m"}, {Moment(2.0414), "2.041s"}, {Bytes(50 << 20), "50 MB"},
		{Clip("日本語の店", 6), "日本…"}, {Clip("short", 5), "short"}, {Some([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{Plain(" a\r\nb\x1b[0m\u202e "), `a  b\x1b[0m\u202e`}, {Markdown("a|b <i> @all"), `a\|b &lt;i&gt; @&#8203;all`},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestAnyTextIsPrintedSafelyAndWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain, columns := Plain(rapid.String().Draw(t, "text")), rapid.IntRange(1, 40).Draw(t, "columns")
		if strings.ContainsFunc(plain, unicode.IsControl) || Width(Clip(plain, columns)) > columns {
			t.Fatalf("%q clips to %q", plain, Clip(plain, columns))
		}
		lines := Wrap(plain, columns)
		if strings.Join(lines, " ") != strings.Join(strings.Fields(plain), " ") {
			t.Fatalf("%q wraps to %q", plain, lines)
		}
		for _, line := range lines {
			if Width(line) > columns && strings.Contains(line, " ") {
				t.Fatalf("%q is wider than %d", line, columns)
			}
		}
	})
}

func TestOnlyATerminalGetsColour(t *testing.T) {
	var text strings.Builder
	terminal := NewTerminal(&text)
	rows := [][]Cell{Normal.Cells("店", "1"), Bad.Cells("abc", "200")}
	Table{1, rows}.print(terminal)
	terminal = NewTerminal(&text)
	terminal.colour = true
	Table{1, rows[1:]}.print(terminal)
	if want := "店     1\nabc  200\n\x1b[1;31mabc\x1b[0m  \x1b[1;31m200\x1b[0m\n"; text.String() != want {
		t.Errorf("got %q", text.String())
	}
}

func TestOneListOfBlocksIsWrittenBothWays(t *testing.T) {
	text := Blocks{
		Heading{Level: 2, Title: "a*b", Verdict: Bad.Of("fail"), Aside: "1. seed"},
		Normal.Of(""), List{"+ <i>", "1.5s"}, Normal.Of("- no list"), Code{"x *y*\n"},
		Items{{Dim.Of("DLQ"), Normal.Of("none")}}, Table{1, [][]Cell{Dim.Cells("only headings")}},
		Table{1, [][]Cell{Dim.Cells("name", "n"), Bad.Cells("a|b", "10"), {{Text: "c", Link: "c/report.html"}, {}}}},
		Fold{"<more>", Blocks{Bold.Of("detail")}}, Fold{Title: "empty"},
	}
	var terminal strings.Builder
	text.Print(&terminal)
	if want := `FAIL  a*b  1. seed
- + <i>
- 1.5s
- no list
  x *y*

DLQ           none

name   n
a|b   10
c
`; terminal.String() != want {
		t.Errorf("on a terminal:\n%s", &terminal)
	}
	if want := `## a\*b: ❌ fail

1\. seed

- \+ &lt;i&gt;
- 1.5s

\- no list

    x *y*

- DLQ: none

| name | n |
|---|--:|
| ❌ a\|b | 10 |
| [c](c/report.html) |  |

<details><summary>&lt;more&gt;</summary>

**detail**

</details>
`; text.Markdown() != want {
		t.Errorf("in Markdown:\n%s", text.Markdown())
	}
}
