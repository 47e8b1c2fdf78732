// Package tmpl expands Go templates so that what they print stays text.
//
// The output of an action never takes part in the YAML around it: the template
// is expanded with a marker for each, parsed, and only then filled in. So no
// value can end a string, start a comment or add a key. A missing value is an
// error, and time and output are bounded. It does no I/O.
package tmpl

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"lemnos.dev/lemnos/internal/diag"
)

// The functions that Parse weaves into a template.
const (
	holdFunction = "_hold"
	tickFunction = "_tick"
)

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	source string
	parsed *template.Template
	// lines holds the line on which each run of literal text starts, by its
	// first byte. The template package writes those very bytes.
	lines map[*byte]int
}

// Parse reads a template. A problem has TextLine set, and no field.
func Parse(source string) (*Template, diag.List) {
	if strings.Contains(source, markerStart) {
		return nil, problem(0, "the template holds the private character U+E000", "Remove it.")
	}
	parsed, err := template.New("").Option("missingkey=error").Funcs(functions).Funcs(new(Output).hooks()).Parse(source)
	if err != nil {
		return nil, explain(err, source, nil)
	}
	if len(parsed.Templates()) > 1 {
		return nil, problem(0, "a template cannot define others", "Write it out, or use several patches.")
	}
	t := &Template{source: source, parsed: parsed, lines: map[*byte]int{}}
	if parsed.Tree == nil {
		return t, nil
	}
	return t, t.weave(parsed.Root)
}

func (t *Template) weave(list *parse.ListNode) (problems diag.List) {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			if len(node.Text) > 0 {
				t.lines[&node.Text[0]] = t.lineAt(node.Pos)
			}
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, command(holdFunction, node.Pos))
			}
		case *parse.IfNode:
			problems.Add(append(t.weave(node.List), t.weave(node.ElseList)...)...)
		case *parse.WithNode:
			problems.Add(append(t.weave(node.List), t.weave(node.ElseList)...)...)
		case *parse.RangeNode:
			problems.Add(append(t.weave(node.List), t.weave(node.ElseList)...)...)
			tick := &parse.ActionNode{NodeType: parse.NodeAction, Pos: node.Pos, Pipe: &parse.PipeNode{
				NodeType: parse.NodePipe, Pos: node.Pos, Cmds: []*parse.CommandNode{command(tickFunction, node.Pos)},
			}}
			node.List.Nodes = append([]parse.Node{tick}, node.List.Nodes...)
		case *parse.TemplateNode:
			problems.Add(problem(node.Line, "a template cannot call others", "Write it out, or use several patches.")...)
		}
	}
	return problems
}

func (t *Template) lineAt(pos parse.Pos) int { return 1 + strings.Count(t.source[:pos], "\n") }

func command(function string, pos parse.Pos) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: []parse.Node{parse.NewIdentifier(function).SetPos(pos)}}
}

// Expand runs the template. Names lists the values that there are, for advice
// on one that is missing.
func (t *Template) Expand(data any, names []string) (*Output, diag.List) {
	out := &Output{starts: t.lines, line: 1}
	if t.parsed.Tree == nil {
		return out, nil
	}
	// The hooks are this run's own.
	run, err := t.parsed.Clone()
	if err == nil {
		err = run.Option("missingkey=error").Funcs(out.hooks()).Execute(out, data)
	}
	if err != nil {
		return nil, explain(err, t.source, names)
	}
	return out, nil
}

var (
	located    = regexp.MustCompile(`(?s)^template: :(\d+)(?::\d+)?: (?:executing "" at <(.*?)>: )?(?:error calling _\w+: )?(.*)$`)
	missingKey = regexp.MustCompile(`map has no entry for key "(.*)"`)
	noField    = regexp.MustCompile(`can't evaluate field (\w+)`)
	// valueless are the failures of an action that quote no value.
	valueless = regexp.MustCompile(`wrong (type for value|number of args)[\w ;:.]*$|incompatible types for comparison|illegal base64 data|there is no such item|more than the limit of \d+ \w+$`)
)

// IsMissing reports whether a problem is that of a value which is not set.
func IsMissing(d diag.Diagnostic) bool { return strings.HasPrefix(d.Message, `the value "`) }

// explain shows nothing of what an action worked on, which may be secret.
func explain(err error, source string, names []string) diag.List {
	line, action, message := 0, "", err.Error()
	if m := located.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		action, message = m[2], m[3]
	}
	if m := missingKey.FindStringSubmatch(message); m != nil && strings.Contains(source, m[1]) {
		fix := fmt.Sprintf("Set it. If it is optional, write {{ get .Values %q | default \"...\" }} or the like.", m[1])
		if near, ok := diag.Closest(m[1], names); ok {
			fix = fmt.Sprintf("Did you mean %q?", near)
		}
		return problem(line, fmt.Sprintf("the value %q is not set", m[1]), fix)
	}
	if m := noField.FindStringSubmatch(message); m != nil {
		return problem(line, "the template has no field "+m[1], "Compare it with the fields that the manual lists. Your own values are under .Values.")
	}
	if action != "" {
		return problem(line, strings.TrimSuffix(fmt.Sprintf("the template fails at %s: %s", action, valueless.FindString(message)), ": "),
			"Check what that is given. Every value is text; splitList makes a list of one.")
	}
	fix := `To keep {{ as it is, write {{ "{{" }}.`
	if strings.Contains(message, "not defined") {
		fix = "What a template prints is always one piece of text, so it needs no escaping or indenting. " + fix
	}
	return problem(line, "invalid template: "+message, fix)
}

func problem(line int, message, fix string) diag.List {
	return diag.List{{Severity: diag.Error, TextLine: line, Message: message, Fix: fix}}
}
