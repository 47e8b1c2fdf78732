package yamldoc_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"a: &a {b: [1, ~]}\nc: {<<: [*a], ? [d] : !!str e}\n---\n- |+\n  f\r\n...\n", "a: &a [*a]", "a:\n\tb: 'c", "a:\u00a0b\nc: d",
		inUTF16("a: é\n", binary.BigEndian),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		roots, problems := yamldoc.Parse(data)
		lines := 1 + bytes.Count(yamldoc.Normalize(data), []byte("\n"))
		for _, d := range problems {
			if roots != nil || d.TextLine < 1 || d.TextLine > lines || d.Fix == "" {
				t.Errorf("%d lines gave %d documents and %#v", lines, len(roots), d)
			}
		}
		for _, root := range roots {
			for n := range yamldoc.All(yamldoc.Expand(root)) {
				if n.Kind == yaml.AliasNode {
					t.Errorf("an alias is left on line %d", n.Line)
				}
			}
		}
	})
}
