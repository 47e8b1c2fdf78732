package tmpl

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// MaxRounds bounds how often the loops of one template go round, in all.
const MaxRounds = 100_000

// A marker is a number between two private-use characters, which YAML takes
// for letters wherever they stand.
const markerStart, markerEnd = "\uE000", "\uE001"

var (
	marker      = regexp.MustCompile(markerStart + `\d+` + markerEnd)
	errTooLarge = fmt.Errorf("it gives more than the limit of %d MiB", yamldoc.MaxSize>>20)
)

// Output is an expanded template.
type Output struct {
	// frame is the literal text, with a marker for each of printed.
	frame   bytes.Buffer
	printed []piece
	size    int
	rounds  int

	// sources holds the template's line for each finished line of frame.
	sources []int
	starts  map[*byte]int
	line    int
}

type piece struct {
	text string
	// quoted keeps the text from being read as a number or a boolean.
	quoted bool
}

func (o *Output) hooks() template.FuncMap {
	return template.FuncMap{
		holdFunction: func(value any) (string, error) {
			_, isQuoted := value.(quoted)
			p := piece{fmt.Sprint(value), isQuoted}
			o.printed, o.size = append(o.printed, p), o.size+len(p.text)
			return markerStart + strconv.Itoa(len(o.printed)-1) + markerEnd, nil
		},
		tickFunction: func() (string, error) {
			if o.rounds++; o.rounds > MaxRounds {
				return "", fmt.Errorf("its loops go round more than the limit of %d times", MaxRounds)
			}
			return "", nil
		},
	}
}

// Write implements io.Writer, for the template alone.
func (o *Output) Write(p []byte) (int, error) {
	if o.size += len(p); o.size > yamldoc.MaxSize {
		return 0, errTooLarge
	}
	if len(p) > 0 && o.starts[&p[0]] > 0 {
		o.line = o.starts[&p[0]]
	}
	for range bytes.Count(p, []byte("\n")) {
		o.sources = append(o.sources, o.line)
		o.line++
	}
	return o.frame.Write(p)
}

// Equal reports whether two outputs of one template are the same.
func (o *Output) Equal(other *Output) bool {
	return bytes.Equal(o.frame.Bytes(), other.frame.Bytes()) && slices.Equal(o.printed, other.printed)
}

// Printed returns what each action printed.
func (o *Output) Printed() []string {
	texts := make([]string, len(o.printed))
	for i, p := range o.printed {
		texts[i] = p.text
	}
	return texts
}

// String returns the output as plain text.
func (o *Output) String() string { return o.fill(o.frame.String(), func(piece) {}) }

func (o *Output) fill(text string, see func(piece)) string {
	return marker.ReplaceAllStringFunc(text, func(m string) string {
		i, err := strconv.Atoi(m[len(markerStart) : len(m)-len(markerEnd)])
		if err != nil || i >= len(o.printed) {
			return m
		}
		see(o.printed[i])
		return o.printed[i].text
	})
}

// Documents parses the output as YAML, with the lines of the template. Marked
// is the keys and values that hold some printed text for which mark is true.
func (o *Output) Documents(mark func(printed string) bool) (roots []*yaml.Node, marked []string, problems diag.List) {
	roots, problems = yamldoc.Parse(o.frame.Bytes())
	for i := range problems {
		problems[i].TextLine = o.sourceLine(problems[i].TextLine)
	}
	for _, root := range roots {
		for n := range yamldoc.All(root) {
			n.Line = o.sourceLine(n.Line)
			if n.Kind != yaml.ScalarNode || !strings.Contains(n.Value, markerStart) {
				continue
			}
			text, isMarked := n.Style != 0, false
			n.Value = o.fill(n.Value, func(p piece) { text, isMarked = text || p.quoted, isMarked || mark(p.text) })
			retag(n, text)
			if isMarked {
				marked = append(marked, n.Value)
			}
		}
	}
	return roots, marked, problems
}

// retag lets an unquoted value be the number or boolean that it looks like, and
// nothing else: neither null nor a merge key.
func retag(n *yaml.Node, text bool) {
	n.Tag, n.Style = "", 0
	if n.Tag = n.ShortTag(); text || !slices.Contains([]string{"!!int", "!!float", "!!bool"}, n.Tag) {
		n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
	}
}

func (o *Output) sourceLine(line int) int {
	switch {
	case line < 1:
		return 0
	case line > len(o.sources):
		return o.line
	}
	return o.sources[line-1]
}
