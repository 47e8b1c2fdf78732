// Package yamldoc parses YAML as people save it, within fixed limits.
//
// Every YAML input passes through it, so that the limits hold everywhere and a
// tree that it returns is safe to walk, aliases included. It does no I/O, and
// its errors never quote the input.
package yamldoc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
)

// Limits on one input.
const (
	// MaxSize bounds the bytes of a file.
	MaxSize = 8 << 20
	// MaxDepth bounds how far lists and mappings nest.
	MaxDepth = 64
	// MaxValues and MaxText bound the keys and values, and their bytes, once
	// aliases are expanded.
	MaxValues = 1_000_000
	MaxText   = 4 * MaxSize
)

// Normalize returns data as UTF-8 without a byte order mark, with LF endings.
func Normalize(data []byte) []byte {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), startsAsUTF16(data, 1):
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), startsAsUTF16(data, 0):
		data = fromUTF16(data, binary.BigEndian)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

// startsAsUTF16 recognises UTF-16 that has no byte order mark: in each of its
// first two characters, the byte at high is zero and the other is not.
func startsAsUTF16(data []byte, high int) bool {
	return len(data) >= 4 && len(data)%2 == 0 && data[high]|data[2+high] == 0 && data[1-high] != 0 && data[3-high] != 0
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// Parse returns the root of each document that is not empty. It stops at the
// first problem, which it returns with TextLine set and no field.
func Parse(data []byte) ([]*yaml.Node, diag.List) {
	if len(data) > MaxSize {
		return nil, diag.List{TooLarge()}
	}
	data = Normalize(data)
	if line := firstUnreadableLine(data); line > 0 {
		return nil, problem(line, "not UTF-8 text", "Save the file as UTF-8.")
	}

	var (
		roots []*yaml.Node
		m     meter
	)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, syntaxProblem(data, err)
		}
		if len(doc.Content) == 0 || IsNull(doc.Content[0]) {
			continue
		}
		if problems := m.measure(doc.Content[0], 1); problems != nil {
			return nil, problems
		}
		if problems := findLookalikes(doc.Content[0]); problems != nil {
			return nil, problems
		}
		roots = append(roots, doc.Content[0])
	}
}

// TooLarge describes an input of more than MaxSize bytes.
func TooLarge() diag.Diagnostic {
	return diag.Errorf("", "larger than the limit of %d MiB", MaxSize>>20).
		WithFix("Check that this is the right file, or move patches into files of their own.")
}

func problem(line int, message, fix string) diag.List {
	return diag.List{{Severity: diag.Error, TextLine: line, Message: message, Fix: fix}}
}

func firstUnreadableLine(data []byte) int {
	n := 0
	for line := range bytes.Lines(data) {
		n++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return n
		}
	}
	return 0
}

func syntaxProblem(data []byte, err error) diag.List {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if e, ok := errors.AsType[*yaml.ParserError](err); ok {
		message = e.Message
	}
	line, text := faultyLine(data, err)
	nbsp := misplacedNBSP.FindIndex(data)
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\t")):
		return problem(line, "invalid YAML: the line is indented with a tab", "Indent with spaces.")
	case bytes.HasPrefix(text, []byte("```")):
		return problem(line, "invalid YAML: the line is a Markdown code fence", "Remove it, and the one that closes it.")
	case bytes.HasPrefix(text, []byte("%YAML")):
		return problem(line, "invalid YAML: only the directive %YAML 1.1 can be read", "Remove the line.")
	case bytes.HasPrefix(text, []byte("<<<<<<< ")):
		return problem(line, "invalid YAML: the line marks a merge conflict", "Resolve the conflict.")
	case nbsp != nil:
		// The parser reads one as text, and may stumble only some lines later.
		return nbspProblem(1 + bytes.Count(data[:nbsp[0]], []byte("\n")))
	case strings.Contains(message, "unknown anchor"):
		// The name is left out: it may be a password that starts with a star.
		return problem(line, "invalid YAML: an alias has no anchor", "Define the anchor first, or quote a value that starts with *.")
	}
	return problem(line, "invalid YAML: "+message, "Check the indentation, quotes and brackets here and on the lines just above.")
}

// faultyLine returns the line at which parsing starts to fail with err. The
// parser's own answer is often the start of the enclosing block, far above.
func faultyLine(data []byte, err error) (number int, text []byte) {
	ends := []int{0}
	for line := range bytes.Lines(data) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	number = 1 + sort.Search(len(ends)-2, func(i int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(data[:ends[i+1]]))
		for {
			if again := decoder.Decode(&yaml.Node{}); again != nil {
				return again.Error() == err.Error()
			}
		}
	})
	return number, data[ends[number-1]:ends[number]]
}

// meter adds up the size that documents have once their aliases are expanded.
type meter struct{ values, text int }

func (m *meter) measure(n *yaml.Node, depth int) diag.List {
	target := Resolve(n)
	m.values++
	m.text += len(target.Value)
	switch {
	case depth > MaxDepth:
		return problem(n.Line, fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth),
			"Flatten it, and check for an alias inside its own anchor.")
	case m.values > MaxValues || m.text > MaxText:
		return problem(n.Line, fmt.Sprintf("expands to more than the limit of %d values or %d MiB", MaxValues, MaxText>>20),
			"Use fewer aliases, and put shared settings on the cluster or a pool.")
	}
	for _, child := range target.Content {
		if problems := m.measure(child, depth+1); problems != nil {
			return problems
		}
	}
	return nil
}
