package vitistack

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const (
	secretbox = "cluster.secretboxEncryptionSecret"
	aescbc    = "cluster.aescbcEncryptionSecret"

	fixNewSecrets = `That suits a new cluster. For one that is running, use "lemnos import live".`
)

// bundleEntries pairs each secret's place in a machine config with its place in
// the secrets file.
var bundleEntries = []struct{ from, to string }{
	{"machine.token", "trustdinfo.token"},
	{"machine.ca", "certs.os"},
	{"cluster.id", "cluster.id"},
	{"cluster.secret", "cluster.secret"},
	{"cluster.token", "secrets.bootstraptoken"},
	{"cluster.ca", "certs.k8s"},
	{"cluster.aggregatorCA", "certs.k8saggregator"},
	{"cluster.serviceAccount", "certs.k8sserviceaccount"},
	{"cluster.etcd.ca", "certs.etcd"},
	{aescbc, "secrets.aescbcencryptionsecret"},
	{secretbox, "secrets.secretboxencryptionsecret"},
}

// secrets moves the keys and tokens into a bundle, and generates what it lacks.
func (m *importer) secrets(t talosConfig, now time.Time) error {
	bundle, err := secrets.Generate(now, cmp.Or(m.contract, version.NewestContract()))
	if err != nil {
		return err
	}
	var kept, made []string
	hasAESCBC := false
	for _, e := range bundleEntries {
		f := t.take(e.from)
		if !f.empty() {
			if merged, err := with(bundle, e.to, encoded(f)); err == nil {
				bundle, kept, hasAESCBC = merged, append(kept, e.from), hasAESCBC || e.from == aescbc
				continue
			}
			m.leaveOut(f, "it is incomplete or damaged", "A CA needs crt and key, each PEM or base64 of PEM. A token looks like abcdef.0123456789abcdef.")
		}
		switch {
		case e.from == secretbox && hasAESCBC:
			// A second key would take over from the one that etcd's data is under.
			if bundle, err = with(bundle, e.to, scalar("")); err != nil {
				return err
			}
		case e.from != aescbc:
			made = append(made, e.from)
		}
	}
	for _, path := range []string{"machine.acceptedCAs", "cluster.acceptedCAs"} {
		m.leaveOut(t.take(path), "a cluster file trusts only the CAs in its secrets", "Finish the rotation before you import.")
	}

	m.draft.Secrets = bundle
	switch {
	case kept == nil:
		m.done.Add(diag.Warnf("", "the file holds no usable keys, so new secrets were generated").WithFix(fixNewSecrets).At(m.file, 0))
	case made != nil:
		m.done.Add(diag.Warnf(t.path, "it holds only part of a cluster's secrets: kept %s; generated %s",
			strings.Join(kept, ", "), strings.Join(made, ", ")).WithFix(fixNewSecrets).At(m.file, t.line))
	}
	return nil
}

// encoded returns a secret as the secrets file has it, with PEM in base64.
func encoded(f field) *yaml.Node {
	for n := range yamldoc.All(f.node) {
		if strings.Contains(n.Value, "-----BEGIN ") {
			*n = *scalar(base64.StdEncoding.EncodeToString([]byte(n.Value)))
		}
	}
	return f.node
}

// with returns a bundle with one entry replaced, or an error if that is unusable.
func with(bundle *secrets.Bundle, path string, value *yaml.Node) (*secrets.Bundle, error) {
	data, err := bundle.Marshal()
	if err != nil {
		return nil, err
	}
	roots, problems := yamldoc.Parse(data)
	if problems != nil {
		return nil, problems
	}
	field{node: roots[0]}.put(path, value)
	if data, err = yaml.Marshal(roots[0]); err != nil {
		return nil, fmt.Errorf("encode secrets: %w", err)
	}
	return secrets.Parse(data)
}
