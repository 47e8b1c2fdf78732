// Package diag describes problems in a user's input: what is wrong, where it
// is, and how to put it right.
//
// Packages that know no files fill in the field path, and the loader adds the
// file and line. Whoever writes a message keeps secrets out of it.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a problem stops the work.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is one problem.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Field    Path     `json:"field,omitempty"`
	// Message says what is wrong, in lower case and without a full stop.
	Message string `json:"message"`
	// Fix says what to do, in whole sentences.
	Fix string `json:"fix,omitempty"`
	// Nodes names the nodes whose rendered config has the problem.
	Nodes []string `json:"nodes,omitempty"`
	// TextLine counts from the start of the text that Field holds, when that
	// is a document of its own, such as a patch. The loader turns it into Line.
	TextLine int `json:"-"`
}

// Errorf returns an error at a field.
func Errorf(field Path, format string, args ...any) Diagnostic {
	return Diagnostic{Severity: Error, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Warnf returns a warning at a field.
func Warnf(field Path, format string, args ...any) Diagnostic {
	return Diagnostic{Severity: Warning, Field: field, Message: fmt.Sprintf(format, args...)}
}

// WithFix returns d with advice on how to put it right.
func (d Diagnostic) WithFix(format string, args ...any) Diagnostic {
	d.Fix = fmt.Sprintf(format, args...)
	return d
}

// At returns d with a position. A line of 0 means the file as a whole.
func (d Diagnostic) At(file string, line int) Diagnostic {
	d.File, d.Line = file, line
	return d
}

// String formats d as compilers do, so that editors can jump to it, with the
// nodes and the fix on indented lines below.
func (d Diagnostic) String() string {
	var b strings.Builder
	switch {
	case d.File != "" && d.Line > 0:
		fmt.Fprintf(&b, "%s:%d: ", d.File, d.Line)
	case d.File != "":
		fmt.Fprintf(&b, "%s: ", d.File)
	}
	fmt.Fprintf(&b, "%s: ", d.Severity)
	if d.Field != "" {
		fmt.Fprintf(&b, "%s: ", d.Field)
	}
	b.WriteString(d.Message)
	if len(d.Nodes) > 0 {
		const shown = 5
		fmt.Fprintf(&b, "\n  on: %s", strings.Join(d.Nodes[:min(shown, len(d.Nodes))], ", "))
		if more := len(d.Nodes) - shown; more > 0 {
			fmt.Fprintf(&b, " and %d more", more)
		}
	}
	if d.Fix != "" {
		fmt.Fprintf(&b, "\n  fix: %s", d.Fix)
	}
	return b.String()
}

// List is a set of problems. Use Err to return it as an error.
type List []Diagnostic

// Add appends problems.
func (l *List) Add(d ...Diagnostic) { *l = append(*l, d...) }

// Count returns how many problems have the given severity.
func (l List) Count(s Severity) int {
	n := 0
	for _, d := range l {
		if d.Severity == s {
			n++
		}
	}
	return n
}

// HasErrors reports whether any problem is more than a warning.
func (l List) HasErrors() bool { return l.Count(Error) > 0 }

// Err returns the whole list, warnings included, if it has errors, or else nil.
func (l List) Err() error {
	if l.HasErrors() {
		return l
	}
	return nil
}

// Error returns every problem, each starting on its own line.
func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Merged returns the problems ordered by file and line, with those that differ
// only in their nodes folded into one.
func (l List) Merged() List {
	type key struct {
		file, message  string
		field          Path
		line, textLine int
	}
	var out List
	index := map[key]int{}
	for _, d := range l {
		k := key{d.File, d.Message, d.Field, d.Line, d.TextLine}
		if i, ok := index[k]; ok {
			out[i].Nodes = append(out[i].Nodes, d.Nodes...)
			continue
		}
		index[k] = len(out)
		d.Nodes = slices.Clone(d.Nodes)
		out = append(out, d)
	}
	for i := range out {
		out[i].Nodes = slices.Compact(out[i].Nodes)
	}
	slices.SortStableFunc(out, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return out
}
