package render

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	talosencoder "github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Carried is a config as patches to what Cluster API's bootstrap provider for Talos generates.
type Carried struct {
	// Patches are strategic merge patches, and hold nothing secret.
	Patches []string
	// Secret is the rest, for Amend. It may be empty.
	Secret []byte
}

// wholeFrom is the depth from which a value is replaced, and not merged. Talos merges some of those by rules of their own.
const wholeFrom = 3

// Carry returns all of a node's config but its hostname, for a Cluster of some name.
// It fails unless the patches give just that config.
func (r *Renderer) Carry(name string, v Versions, clusterName string) (Carried, error) {
	rendered, err := r.Node(name, v)
	if err != nil {
		return Carried{}, err
	}
	stock, err := r.stock(r.byName[name].Role, v, clusterName)
	if err != nil {
		return Carried{}, fmt.Errorf("generate Talos's own config: %s", describe(err))
	}
	from, fromErr := withoutHostname(stock)
	to, toErr := withoutHostname(rendered.Bytes)
	if err := errors.Join(fromErr, toErr); err != nil {
		return Carried{}, err
	}

	d := delta{hidden: slices.Concat(rendered.Hidden, r.secrets.Values())}
	drop, set, secret := d.between(from[0], to[0], 1)
	patches, secrets := []*yaml.Node{drop, set}, []*yaml.Node{secret}
	if !gives(stock, encodeEach(patches), joinDocuments(secrets), to[0]) || len(from) > 1 {
		return Carried{}, errors.New("strategic merge patches cannot give this config")
	}
	for _, document := range to[1:] {
		if d.hides(document) {
			secrets = append(secrets, document)
		} else {
			patches = append(patches, document)
		}
	}
	return Carried{Patches: encodeEach(patches), Secret: joinDocuments(secrets)}, nil
}

// stock returns what that provider makes of a Cluster's own fields.
func (r *Renderer) stock(role cluster.Role, v Versions, clusterName string) ([]byte, error) {
	c, kind := r.cluster, machine.TypeWorker
	if role == cluster.ControlPlane {
		kind = machine.TypeControlPlane
	}
	in, err := generate.NewInput(clusterName, "https://"+net.JoinHostPort(c.Endpoint.Hostname(), fmt.Sprint(c.EndpointPort())), strings.TrimPrefix(v.Kubelet.String(), "v"),
		generate.WithSecretsBundle(r.secrets.Machinery()), generate.WithDNSDomain(c.DNSDomain),
		generate.WithVersionContract(&config.VersionContract{Major: c.Contract.Major, Minor: c.Contract.Minor}))
	if err != nil {
		return nil, err
	}
	in.PodNet, in.ServiceNet = texts(c.PodSubnets), texts(c.ServiceSubnets)
	cfg, err := in.Config(kind)
	if err != nil {
		return nil, err
	}
	return cfg.EncodeBytes(talosencoder.WithComments(talosencoder.CommentsDisabled))
}

// withoutHostname returns the documents of a config, the v1alpha1 one first.
func withoutHostname(text []byte) ([]*yaml.Node, error) {
	documents, problems := yamldoc.Parse(text)
	if problems != nil || len(documents) == 0 {
		return nil, errors.New("the config cannot be read back")
	}
	_, section := yamldoc.Lookup(documents[0], "machine")
	if _, settings := yamldoc.Lookup(section, "network"); settings != nil {
		yamldoc.Remove(settings, "hostname")
	}
	return slices.DeleteFunc(documents, func(d *yaml.Node) bool { return yamldoc.Text(d, "kind") == network.HostnameKind }), nil
}

// gives applies patches with Talos's own code.
func gives(stock []byte, patches []string, secret []byte, want *yaml.Node) bool {
	return safely(func() error {
		out := configpatcher.WithBytes(stock)
		for _, text := range patches {
			patch, err := configpatcher.LoadPatch([]byte(text))
			if err != nil {
				return err
			}
			if out, err = configpatcher.Apply(out, []configpatcher.Patch{patch}); err != nil {
				return err
			}
		}
		text, err := out.Bytes()
		if err == nil {
			text, err = Amend(text, secret)
		}
		got, readErr := withoutHostname(text)
		if err != nil || readErr != nil {
			return errors.Join(err, readErr)
		}
		if drop, set, _ := (delta{}).between(got[0], want, 1); len(drop.Content)+len(set.Content) > 0 {
			return errors.ErrUnsupported
		}
		return nil
	}) == nil
}

// delta compares mappings, and knows which text to keep apart.
type delta struct{ hidden []string }

// between returns what to delete from one mapping, and then to merge into it, to get another.
func (d delta) between(from, to *yaml.Node, depth int) (drop, set, secret *yaml.Node) {
	drop, set, secret = &yaml.Node{Kind: yaml.MappingNode}, &yaml.Node{Kind: yaml.MappingNode}, &yaml.Node{Kind: yaml.MappingNode}
	add := func(into, key, value *yaml.Node) { into.Content = append(into.Content, key, value) }
	deletion := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: directive}, {Kind: yaml.ScalarNode, Value: "delete"}}}
	for key, old := range yamldoc.Pairs(from) {
		if _, now := yamldoc.Lookup(to, key.Value); now == nil && !isEmpty(old) {
			add(drop, key, deletion)
		}
	}
	for key, now := range yamldoc.Pairs(to) {
		_, old := yamldoc.Lookup(from, key.Value)
		switch {
		case yamldoc.Equal(old, now), isEmpty(old) && isEmpty(now):
			continue
		case now.Kind == yaml.MappingNode && depth < wholeFrom && len(now.Content) > 0:
			if old == nil {
				old = &yaml.Node{Kind: yaml.MappingNode}
			}
			a, b, c := d.between(old, now, depth+1)
			for _, part := range [][2]*yaml.Node{{drop, a}, {set, b}, {secret, c}} {
				if len(part[1].Content) > 0 {
					add(part[0], key, part[1])
				}
			}
			continue
		// A list would be appended to, and a zero passed over.
		case !isEmpty(old) && (now.Kind != yaml.ScalarNode || slices.Contains([]string{"", "0", "false"}, now.Value)):
			add(drop, key, deletion)
		}
		if d.hides(key) || d.hides(now) {
			add(secret, key, now)
		} else {
			add(set, key, now)
		}
	}
	return drop, set, secret
}

func isEmpty(n *yaml.Node) bool {
	return n == nil || yamldoc.IsNull(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}

func (d delta) hides(root *yaml.Node) bool {
	for n := range yamldoc.All(root) {
		if slices.ContainsFunc(d.hidden, func(text string) bool { return text != "" && strings.Contains(n.Value, text) }) {
			return true
		}
	}
	return false
}

// encodeEach leaves out the documents that are empty.
func encodeEach(documents []*yaml.Node) (out []string) {
	for _, document := range documents {
		if len(document.Content) > 0 {
			text, _ := yamldoc.Marshal(document) // It is made of what was parsed.
			out = append(out, string(text))
		}
	}
	return out
}

func joinDocuments(documents []*yaml.Node) []byte {
	return []byte(strings.Join(encodeEach(documents), string(separator)))
}

// Amend merges YAML into a config of any Talos release: mappings by key, lists by
// appending, and documents by kind and name. No error quotes either.
func Amend(text, additions []byte) ([]byte, error) {
	if len(bytes.TrimSpace(additions)) == 0 {
		return text, nil
	}
	documents, problems := yamldoc.Parse(text)
	added, addedProblems := yamldoc.Parse(additions)
	if problems != nil || addedProblems != nil || slices.ContainsFunc(slices.Concat(documents, added), func(d *yaml.Node) bool { return d.Kind != yaml.MappingNode }) {
		return nil, errors.New("it is not YAML documents that are each a mapping")
	}
	for i := range documents {
		documents[i] = yamldoc.Expand(documents[i])
	}
	for _, addition := range added {
		switch i := slices.IndexFunc(documents, func(d *yaml.Node) bool { return idOfRoot(d) == idOfRoot(addition) }); {
		case i < 0:
			documents = append(documents, yamldoc.Expand(addition))
		case mergeTrees(documents[i], yamldoc.Expand(addition)) != nil:
			return nil, errors.New("it deletes something that is not there")
		}
	}
	return joinDocuments(documents), nil
}
