package render

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

var (
	// sensitiveKey matches the keys under which patches keep what may be secret.
	sensitiveKey = regexp.MustCompile(`(?i)(password|passphrase|token|secret|key|auth|contents?|env|environment|headers)$`)
	// urlCredentials matches the parts of a URL that can hold a credential.
	urlCredentials = regexp.MustCompile(`://[^/\s"]*@|\?[^\s"]*=[^\s"]*`)
)

// redact takes secrets out of messages that machinery had a hand in, and folds
// the problems that nodes share.
func (r *Renderer) redact(problems diag.List) diag.List {
	if len(problems) == 0 {
		return nil
	}
	var values []string
	if r.secrets != nil {
		values = r.secrets.Values()
	}
	for _, p := range r.patches {
		for _, root := range p.roots {
			values = appendSensitive(values, root, false)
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
		out[i].Message = urlCredentials.ReplaceAllStringFunc(replacer.Replace(out[i].Message), func(part string) string {
			if part[0] == '?' {
				return "?[redacted]"
			}
			return "://[redacted]@"
		})
	}
	return out
}

// appendSensitive collects the values under sensitive keys, each in the forms
// that a message can give it.
func appendSensitive(values []string, n *yaml.Node, sensitive bool) []string {
	// A shorter value would blank out pieces of ordinary words.
	const shortest = 6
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
		if v := oneLine(n.Value); sensitive && len(v) >= shortest {
			quoted := strconv.Quote(n.Value)
			values = append(values, v, oneLine(quoted[1:len(quoted)-1]))
		}
	}
	return values
}
