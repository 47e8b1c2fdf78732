package render

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

var (
	// sensitiveKey matches the keys under which patches keep what may be secret.
	sensitiveKey = regexp.MustCompile(`(?i)(password|passphrase|token|secret|key|auth|contents?|env|environment|headers)$`)
	// urlCredentials matches the parts of a URL that can hold a credential.
	urlCredentials = regexp.MustCompile(`://[^/\s"]*@|\?[^\s"]*=[^\s"]*`)
)

// shortestSecret keeps a value from blanking out pieces of ordinary words.
const shortestSecret = 6

// redact takes secrets out of messages that machinery had a hand in. If the
// problems are those of one node, it says so.
func (r *Renderer) redact(n *cluster.Node, problems diag.List) diag.List {
	if len(problems) == 0 {
		return nil
	}
	var values []string
	if r.secrets != nil {
		values = r.secrets.Values()
	}
	patches, hidden := r.cluster.Patches, r.cluster.Hidden
	if n != nil {
		patches = n.Patches
	}
	for _, declared := range patches {
		p := r.sources[declared].fixed
		if n != nil {
			p = r.patchFor(n, declared)
		}
		for _, root := range deref(p).roots {
			values = appendSensitive(values, root, false)
		}
		hidden = append(slices.Clip(hidden), deref(p).hidden...)
	}
	for _, text := range hidden {
		values = appendSensitive(values, &yaml.Node{Kind: yaml.ScalarNode, Value: text}, true)
		// However short, it shows by its quotes.
		if text != "" && len(text) < shortestSecret {
			values = append(values, strconv.Quote(text))
		}
	}
	// Longest first, so that no part of a value survives a shorter match.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, v := range values {
		pairs = append(pairs, v, "[redacted]")
	}
	replacer := strings.NewReplacer(pairs...)

	out := problems.Merged()
	for i := range out {
		if n != nil {
			out[i].Nodes = []string{n.Name}
		}
		out[i].Message = urlCredentials.ReplaceAllStringFunc(replacer.Replace(out[i].Message), func(part string) string {
			if part[0] == '?' {
				return "?[redacted]"
			}
			return "://[redacted]@"
		})
	}
	return out
}

// respelt returns the values that Talos writes otherwise than they were
// written, if a hidden one is among them: 987s comes back as 16m27s.
func (p *patch) respelt(written *yaml.Node, doc documents.Document) []string {
	hidden := slices.Concat(p.Hidden, p.hidden)
	if _, deletion := doc.(configloader.Selector); deletion || len(hidden) == 0 {
		return nil
	}
	canonical, err := treeOf(doc)
	if err != nil {
		return nil
	}
	before, after := scalars(written), scalars(canonical)
	if !slices.ContainsFunc(hidden, func(s string) bool { return slices.Contains(before, s) && !slices.Contains(after, s) }) {
		return nil
	}
	return slices.DeleteFunc(after, func(s string) bool { return s == "" || slices.Contains(before, s) })
}

// scalars returns the values under a node, without the keys.
func scalars(n *yaml.Node) (values []string) {
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			values = append(values, scalars(child)...)
		}
	}
	if n.Kind == yaml.ScalarNode && !yamldoc.IsNull(n) {
		values = append(values, n.Value)
	}
	return values
}

// appendSensitive collects the values under sensitive keys, each in the forms
// that a message can give it.
func appendSensitive(values []string, n *yaml.Node, sensitive bool) []string {
	switch n = yamldoc.Resolve(n); n.Kind {
	case yaml.MappingNode:
		operation := sensitiveKey.MatchString(yamldoc.Text(n, "path")) && yamldoc.Text(n, "op") != ""
		for key, value := range yamldoc.Pairs(n) {
			values = appendSensitive(values, value, sensitive || sensitiveKey.MatchString(key.Value) || operation && key.Value == "value")
		}
	case yaml.SequenceNode:
		for _, item := range n.Content {
			values = appendSensitive(values, item, sensitive)
		}
	default:
		if v := oneLine(n.Value); sensitive && len(v) >= shortestSecret {
			quoted := strconv.Quote(n.Value)
			values = append(values, v, oneLine(quoted[1:len(quoted)-1]))
		}
	}
	return values
}
