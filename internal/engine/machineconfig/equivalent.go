package machineconfig

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Equivalent reports whether an installed machine acts the same on both configs.
// Unlike Hash, it leaves out machine.install.image, which `talosctl upgrade`
// does not update, and the image of a disabled kube-proxy.
func Equivalent(a, b *Config) bool {
	return slices.Equal(slices.DeleteFunc(slices.Clone(a.fields), a.unused), slices.DeleteFunc(slices.Clone(b.fields), b.unused))
}

// unused reports whether a field names an image that the machine does not run.
func (c *Config) unused(f field) bool {
	return f.document == "" && (f.path == "machine.install.image" || f.path == imagePaths[Proxy] && c.Disabled(Proxy))
}

// Type returns machine.type.
func (c *Config) Type() string { return c.value("machine.type") }

// IsInit reports whether the config has the type init, which older clusters
// gave their first control plane. A nil Config does not.
func (c *Config) IsInit() bool { return c != nil && c.Type() == "init" }

var controlPlaneType = regexp.MustCompile(`(?m)^( +type: )controlplane$`)

// AsInit returns a rendered control plane's config with the type init, and any
// other config as it is.
func (c *Config) AsInit() *Config {
	for _, at := range controlPlaneType.FindAllSubmatchIndex(c.raw, -1) {
		if changed, err := Parse(slices.Concat(c.raw[:at[3]], []byte("init"), c.raw[at[1]:])); err == nil && changed.IsInit() {
			return changed.Hiding(c.hidden)
		}
	}
	return c
}

var initType = regexp.MustCompile(`(\btype["']?\s*:\s*["']?)init\b`)

// WithoutInit returns a config of the type init, however it is written, with the
// type controlplane, and any other config as it is.
func (c *Config) WithoutInit() *Config {
	for _, at := range initType.FindAllSubmatchIndex(c.raw, -1) {
		if changed, err := Parse(slices.Concat(c.raw[:at[3]], []byte("controlplane"), c.raw[at[1]:])); err == nil && changed.Type() != c.Type() {
			return changed.Hiding(c.hidden)
		}
	}
	return c
}

// Inspect says of a document, or of part of one under its full path, whether any
// of it counts as content, and whether a diff would redact any of it.
func Inspect(root *yaml.Node) (counts, secret bool) {
	f := flattener{kind: scalarAt(root, "kind")}
	if f.walk(root, "", false) != nil {
		return true, true
	}
	return len(f.fields) > 0, slices.ContainsFunc(f.fields, func(f field) bool { return f.secret && f.value != "" })
}
