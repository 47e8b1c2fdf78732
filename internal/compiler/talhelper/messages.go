package talhelper

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// quotation is how libraries repeat a value, often cut short and so unsearchable.
var quotation = regexp.MustCompile("`[^`]*`|\"[^\"]*\"|'[^']*'")

// describe returns a library's error on one line, without the values it quotes.
func (im *importer) describe(err error) string {
	var scrubber machineconfig.Scrubber
	lines := strings.SplitN(err.Error(), "\n", 3)
	if len(lines) > 1 && strings.HasSuffix(lines[0], "unmarshal errors:") {
		lines[0] = strings.TrimSpace(lines[1])
	}
	return scrubber.Scrub(quotation.ReplaceAllString(lines[0], "the value"))
}

// refused explains why a patch cannot be applied.
func (im *importer) refused(p *patch, n *node, err error) diag.List {
	if problems, ok := errors.AsType[diag.List](err); ok {
		return p.start.locate(problems)
	}
	at, message := p.start.down(1), im.describe(err)
	if _, listing, ok := strings.Cut(err.Error(), "unknown keys found during decoding:\n"); ok {
		if path := firstPath(listing); path != nil {
			at = p.start.down(lineOf(p.source(), `\b`+regexp.QuoteMeta(path[len(path)-1])+`"?:`))
			message = "Talos 1.12 has no field " + strings.Join(path, ".")
		}
	}
	d := at.errorf("cannot apply the patch: %s", message).WithFix("Correct or remove it, and import again.")
	d.Nodes = []string{n.label}
	return diag.List{d}
}

// firstPath returns the keys that lead to the first value in some YAML.
func firstPath(source string) (path []string) {
	roots, _ := yamldoc.Parse([]byte(source)) // Without them there is only no path.
	for n := list(roots...); len(items(n)) > 0; {
		if n.Kind == yaml.MappingNode {
			path, n = append(path, n.Content[0].Value), n.Content[1]
		} else {
			n = n.Content[0]
		}
	}
	return path
}

// listChanges returns the first few changes, each on a line of its own.
func (im *importer) listChanges(changes []machineconfig.Change) string {
	const most = 10
	safe := func(s string) string {
		// A long value was cut short, perhaps in the middle of a secret.
		cut := strings.HasSuffix(s, "…") && len(im.hidden) > 0
		if cut || slices.ContainsFunc(im.hidden, func(secret string) bool { return secret != "" && strings.Contains(s, secret) }) {
			return machineconfig.Redacted
		}
		return cmp.Or(s, "nothing")
	}
	var b strings.Builder
	for _, c := range changes[:min(most, len(changes))] {
		if fmt.Fprintf(&b, "\n    %s", c.Path); c.Old+c.New != "" {
			// The other side of a secret may be an earlier secret.
			before, after := safe(c.Old), safe(c.New)
			if c.Op == machineconfig.Replace && after == machineconfig.Redacted {
				before = after
			}
			fmt.Fprintf(&b, ": %s -> %s", before, after)
		}
	}
	if len(changes) > most {
		fmt.Fprintf(&b, "\n    and %d more", len(changes)-most)
	}
	return b.String()
}

// shortest is the length below which a secret is not looked for inside other
// text, where it would be found by chance.
const shortest = 5

func holds(text, secret string) bool {
	return secret != "" && text == secret || len(secret) >= shortest && strings.Contains(text, secret)
}

// scrub is the last guard against a secret in a message.
func (im *importer) scrub(problems diag.List) diag.List {
	secrets := slices.DeleteFunc(slices.Clone(im.hidden), func(s string) bool { return len(s) < shortest })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, machineconfig.Redacted)
	}
	hide := strings.NewReplacer(pairs...)

	for i := range problems {
		d := &problems[i]
		d.Message, d.Fix = hide.Replace(d.Message), hide.Replace(d.Fix)
		// The user typed the project's directory, but a variable may name a file in it.
		if dir := filepath.Dir(im.File) + string(filepath.Separator); d.File != im.File {
			name := strings.TrimPrefix(d.File, dir)
			d.File = strings.TrimSuffix(d.File, name) + hide.Replace(name)
		}
		for j, name := range d.Nodes {
			d.Nodes[j] = hide.Replace(name)
		}
	}
	return problems
}
