package yamldoc_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"lemnos.dev/lemnos/internal/yamldoc"
)

func inUTF16(s string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "a: |\n  é\n  f\n"
	for name, text := range map[string]string{
		"clean":                 clean,
		"CRLF":                  strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":       "\ufeff" + clean,
		"UTF-16 little endian":  inUTF16(clean, binary.LittleEndian),
		"UTF-16 big endian":     inUTF16(clean, binary.BigEndian),
		"UTF-16 without a mark": inUTF16(clean, binary.LittleEndian)[2:],
		"the same, big endian":  inUTF16(clean, binary.BigEndian)[2:],
		"French spacing":        clean + "b: note:\u00a0oui\n",
		"empty documents":       "---\n# nothing\n---\n" + clean + "---\n",
	} {
		t.Run(name, func(t *testing.T) {
			roots, problems := yamldoc.Parse([]byte(text))
			if problems != nil || len(roots) != 1 || yamldoc.Text(roots[0], "a") != "é\nf\n" {
				t.Errorf("got %d documents and %v", len(roots), problems)
			}
		})
	}
}

func aliasBomb() string {
	var b strings.Builder
	b.WriteString("[&a0 [x, x]")
	for i := 1; i < 40; i++ {
		fmt.Fprintf(&b, ", &a%d [*a%d, *a%[2]d]", i, i-1)
	}
	return b.String() + "]"
}

func TestParseNamesTheCauseAndLine(t *testing.T) {
	for name, tt := range map[string]struct {
		text, want string
		line       int
	}{
		"tab":                  {"a: 1\nb:\n\tc: 2\n", "indented with a tab", 3},
		"indentation":          {"a:\n  b: 1\n  c: 2\n  d:\n    e: 3\n   f: 4\ng: 5\n", "did not find expected key", 6},
		"open bracket":         {"a: 1\nb:\n  c: [1\nd: 2\n", "did not find expected", 3},
		"star in a password":   {"a: 1\nb: *hunter2\nc: 3\n", "an alias has no anchor", 2},
		"code fence":           {"```yaml\na: 1\n```\n", "Markdown code fence", 1},
		"no-break space":       {"# a\na:\u00a01\nb: 2\n", "no-break space", 2},
		"no-break indentation": {"a:\n  b: 1\n\u00a0\u00a0c: 2\n", "no-break space", 3},
		"entry taken for text": {"a:\n  b:\u00a0hunter2\n", "no-break space", 2},
		"zero-width space":     {"a: 1\nb\u200b: 2\n", "invisible character", 2},
		"merge conflict":       {"a: 1\n<<<<<<< HEAD\nb: 2\n", "merge conflict", 2},
		"YAML 1.2 directive":   {"%YAML 1.2\n---\na: 1\n", "directive", 1},
		"Latin-1":              {"a: 1\nb: \xe9\n", "not UTF-8", 2},
		"too deep":             {strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested deeper", 1},
		"alias in its anchor":  {"a: &a [*a]", "nested deeper", 1},
		"exponential aliases":  {aliasBomb(), "expands to more", 1},
		"repeated long string": {"[&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 40) + "]", "expands to more", 1},
		"too large":            {strings.Repeat("#", yamldoc.MaxSize+1), "larger than the limit", 0},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := yamldoc.Parse([]byte(tt.text))
			if len(problems) != 1 || !strings.Contains(problems[0].Message, tt.want) || problems[0].TextLine != tt.line {
				t.Errorf("got %#v, want %q on line %d", problems, tt.want, tt.line)
			}
			if strings.Contains(problems.Error(), "hunter2") {
				t.Errorf("the message quotes the input: %v", problems)
			}
		})
	}
}
