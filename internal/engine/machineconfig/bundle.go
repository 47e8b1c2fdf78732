package machineconfig

import (
	"fmt"
	"strings"
)

// bundleFields pairs each of a cluster's own secrets, by its path in a config,
// with its place in the format of `talosctl gen secrets`.
var bundleFields = []struct{ path, section, key, subkey string }{
	{"cluster.id", "cluster", "id", ""},
	{"cluster.secret", "cluster", "secret", ""},
	{"cluster.token", "secrets", "bootstraptoken", ""},
	{"cluster.secretboxEncryptionSecret", "secrets", "secretboxencryptionsecret", ""},
	{"cluster.aescbcEncryptionSecret", "secrets", "aescbcencryptionsecret", ""},
	{"machine.token", "trustdinfo", "token", ""},
	{"cluster.etcd.ca.crt", "certs", "etcd", "crt"},
	{"cluster.etcd.ca.key", "certs", "etcd", "key"},
	{"cluster.ca.crt", "certs", "k8s", "crt"},
	{"cluster.ca.key", "certs", "k8s", "key"},
	{"cluster.aggregatorCA.crt", "certs", "k8saggregator", "crt"},
	{"cluster.aggregatorCA.key", "certs", "k8saggregator", "key"},
	{"cluster.serviceAccount.key", "certs", "k8sserviceaccount", "key"},
	{"machine.ca.crt", "certs", "os", "crt"},
	{"machine.ca.key", "certs", "os", "key"},
}

// SecretsBundle returns the cluster's secrets as `talosctl gen secrets` would
// write them. Only a control plane's config holds them all.
func (c *Config) SecretsBundle() []byte {
	var (
		text         strings.Builder
		section, key string
	)
	for _, f := range bundleFields {
		value := c.value(f.path)
		if value == "" {
			continue
		}
		if f.section != section {
			fmt.Fprintf(&text, "%s:\n", f.section)
		}
		switch {
		case f.subkey == "":
			fmt.Fprintf(&text, "  %s: %q\n", f.key, value)
		case f.key != key:
			fmt.Fprintf(&text, "  %s:\n    %s: %q\n", f.key, f.subkey, value)
		default:
			fmt.Fprintf(&text, "    %s: %q\n", f.subkey, value)
		}
		section, key = f.section, f.key
	}
	return []byte(text.String())
}

// ReplacedSecrets returns the paths of the cluster's own secrets that going
// from live to desired would replace or drop.
func ReplacedSecrets(live, desired *Config) []string {
	var paths []string
	sameRole := live.value("machine.type") == desired.value("machine.type")
	for _, f := range bundleFields {
		has, wants := live.value(f.path), desired.value(f.path)
		// A worker holds fewer secrets than a control plane.
		if has != "" && has != wants && (wants != "" || sameRole) {
			paths = append(paths, f.path)
		}
	}
	return paths
}
