package talhelper

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// build is a config that Talos's own library patches.
type build struct {
	known config.Provider
	// newer are the documents of kinds that the library does not know yet.
	newer []*yaml.Node
	// order names every document, as each first appeared.
	order []string
	// narrowed is set when operations were applied to the first of several documents.
	narrowed bool
}

func documentID(doc *yaml.Node) string {
	return yamldoc.Text(doc, "kind") + "/" + yamldoc.Text(doc, "name")
}

var kinds = version.Kinds()

func isNewer(doc *yaml.Node) bool {
	return kinds[yamldoc.Text(doc, "kind")].Compare(version.NewestContract()) > 0
}

// safely turns a panic, which some of the library's decoders have, into an error.
func safely(f func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a value has the wrong form")
		}
	}()
	return f()
}

func (b *build) apply(source string) error {
	roots, problems := yamldoc.Parse([]byte(source))
	if problems != nil {
		return problems
	}
	var known []*yaml.Node
	for _, root := range roots {
		if id := documentID(root); id != "/" && !slices.Contains(b.order, id) {
			b.order = append(b.order, id)
		}
		switch {
		case !isNewer(root):
			known = append(known, root)
		case slices.ContainsFunc(b.newer, func(doc *yaml.Node) bool { return documentID(doc) == documentID(root) }):
			return fmt.Errorf("a second %s cannot be merged, since the kind is newer than this release of Lemnos", yamldoc.Text(root, "kind"))
		default:
			b.newer = append(b.newer, yamldoc.Expand(root))
		}
	}
	if known == nil {
		return nil
	}
	if len(known) < len(roots) {
		source = encode(known...)
	}
	return safely(func() error { return b.patch(source) })
}

func (b *build) patch(source string) error {
	p, err := configpatcher.LoadPatch([]byte(source))
	if err != nil {
		return err
	}
	target, others := b.known, []documents.Document(nil)
	if _, merges := p.(configpatcher.StrategicMergePatch); !merges {
		others = slices.DeleteFunc(b.known.Documents(), func(doc documents.Document) bool { return doc.APIVersion() == "" })
		target, b.narrowed = container.NewV1Alpha1(b.known.RawV1Alpha1()), len(others)+len(b.newer) > 0
	}
	out, err := configpatcher.Apply(configpatcher.WithConfig(target), []configpatcher.Patch{p})
	if err != nil {
		return err
	}
	patched, err := out.Config()
	if err != nil {
		return err
	}
	b.known, err = container.New(append(patched.Documents(), others...)...)
	return err
}

func (b *build) bytes() ([]byte, error) {
	data, err := b.known.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	if err != nil || b.newer == nil {
		return data, err
	}
	roots, problems := yamldoc.Parse(data)
	rank := func(doc *yaml.Node) int {
		if yamldoc.Text(doc, "kind") == "HostnameConfig" {
			return -1 // The base has it.
		}
		return slices.Index(b.order, documentID(doc))
	}
	roots = append(roots, b.newer...)
	slices.SortStableFunc(roots, func(x, y *yaml.Node) int { return rank(x) - rank(y) })
	return []byte(encode(roots...)), problems.Err()
}

// normalize returns a config as Talos's library would write it.
func normalize(c *machineconfig.Config) (*machineconfig.Config, error) {
	known, err := configloader.NewFromBytes(c.Bytes())
	if err != nil {
		return nil, err
	}
	data, err := (&build{known: known}).bytes()
	if err != nil {
		return nil, err
	}
	return machineconfig.Parse(data)
}
