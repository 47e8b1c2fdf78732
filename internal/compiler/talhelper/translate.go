package talhelper

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template/parse"
)

// counterparts maps what talhelper's templates see, which is the Talos config,
// to what Lemnos's do.
var counterparts = map[string]string{
	".MachineConfig.MachineInstall.InstallImage":    ".Node.Installer",
	".MachineConfig.MachineNetwork.NetworkHostname": ".Node.Name",
	".MachineConfig.MachineType":                    ".Node.Role",
	".ClusterConfig.ClusterName":                    ".Cluster.Name",
	".ClusterConfig.ControlPlane.Endpoint":          ".Cluster.Endpoint",
	".ClusterConfig.ControlPlane.Endpoint.URL":      ".Cluster.Endpoint",
	".ClusterConfig.ControlPlane.Endpoint.Hostname": ".Cluster.Host",
	".ClusterConfig.ClusterNetwork.DNSDomain":       ".Cluster.DNSDomain",
	".ClusterConfig.ClusterNetwork.PodSubnet":       ".Cluster.PodSubnets",
	".ClusterConfig.ClusterNetwork.ServiceSubnet":   ".Cluster.ServiceSubnets",
}

// sharedFunctions mean the same in both. Quote does not: here it adds no marks.
var sharedFunctions = strings.Fields(`and or not eq ne lt le gt ge len index print printf default lower upper trim
	trimPrefix trimSuffix contains hasPrefix hasSuffix splitList join replace b64enc b64dec`)

// untranslatable is a part of a template that Lemnos has nothing for.
type untranslatable struct {
	what string
	line int
}

func (u *untranslatable) Error() string { return "Lemnos templates have nothing for " + u.what }

var errNotTheSame = errors.New("as a Lemnos template this gives another result")

// translator rewrites a talhelper template as marked text.
type translator struct {
	*importer

	source string
	// literal marks the variables in the text between actions.
	literal func(string) string
	out     strings.Builder
	failure error
}

func (im *importer) translate(source string, literal func(string) string) (string, error) {
	parsed, err := parseTemplate(source)
	if err != nil || parsed.Tree == nil {
		return "", errNotTheSame
	}
	t := &translator{importer: im, source: source, literal: literal}
	t.list(parsed.Root)
	return t.out.String(), t.failure
}

func (t *translator) fail(at parse.Node, format string, args ...any) {
	if t.failure == nil {
		t.failure = &untranslatable{what: fmt.Sprintf(format, args...), line: 1 + strings.Count(t.source[:at.Position()], "\n")}
	}
}

func (t *translator) emit(code string) { t.out.WriteString(t.mark(action{code: code})) }

func (t *translator) list(nodes *parse.ListNode) {
	for _, n := range nodes.Nodes {
		switch n := n.(type) {
		case *parse.TextNode:
			t.out.WriteString(t.literal(string(n.Text)))
		case *parse.ActionNode:
			t.action(n.Pipe)
		case *parse.IfNode:
			t.branch("if", &n.BranchNode)
		case *parse.RangeNode:
			t.branch("range", &n.BranchNode)
		case *parse.WithNode:
			t.branch("with", &n.BranchNode)
		default:
			t.fail(n, "%s", n)
		}
	}
}

func (t *translator) action(pipe *parse.PipeNode) {
	if last := len(pipe.Cmds) - 1; last > 0 && pipe.Cmds[last].String() == "quote" {
		// At the end of an action it has the same effect: the value stays text.
		pipe.Cmds = pipe.Cmds[:last]
		t.emit(t.pipe(pipe) + " | quote")
		return
	}
	t.emit(t.pipe(pipe))
}

func (t *translator) branch(keyword string, n *parse.BranchNode) {
	t.emit(keyword + " " + t.pipe(n.Pipe))
	t.list(n.List)
	if n.ElseList != nil {
		t.emit("else")
		t.list(n.ElseList)
	}
	t.emit("end")
}

func (t *translator) pipe(pipe *parse.PipeNode) string {
	var names, commands []string
	for _, v := range pipe.Decl {
		names = append(names, v.String())
	}
	for _, command := range pipe.Cmds {
		var words []string
		for _, argument := range command.Args {
			words = append(words, t.argument(argument))
		}
		commands = append(commands, strings.Join(words, " "))
	}
	code := strings.Join(commands, " | ")
	switch {
	case pipe.IsAssign:
		return strings.Join(names, ", ") + " = " + code
	case names != nil:
		return strings.Join(names, ", ") + " := " + code
	}
	return code
}

func (t *translator) argument(n parse.Node) string {
	code := t.reveal(n.String())
	switch n := n.(type) {
	case *parse.PipeNode:
		return "(" + t.pipe(n) + ")"
	case *parse.IdentifierNode:
		if !slices.Contains(sharedFunctions, n.Ident) {
			t.fail(n, "the function %s", n.Ident)
		}
	case *parse.FieldNode, *parse.VariableNode, *parse.ChainNode:
		if !strings.Contains(code, ".") {
			return code
		}
		path := strings.TrimPrefix(code, "$")
		if counterparts[path] == "" {
			t.fail(n, "%s", t.shown(code))
		}
		return strings.TrimSuffix(code, path) + counterparts[path]
	}
	if marker.MatchString(code) {
		t.fail(n, "a secret variable inside {{ }}")
	}
	return code
}
