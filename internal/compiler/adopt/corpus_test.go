//go:build corpus

package adopt_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// TestCorpusClusters imports the configs of real clusters. LEMNOS_CORPUS names a
// folder with talhelper/*/expected/*.yaml, in which secrets read REDACTED.
func TestCorpusClusters(t *testing.T) {
	dirs, err := filepath.Glob(filepath.Join(os.Getenv("LEMNOS_CORPUS"), "talhelper", "*", "expected"))
	if check(t, err); len(dirs) == 0 {
		t.Fatal("LEMNOS_CORPUS holds no cluster")
	}
	donors, _ := yamldoc.Parse(newMaker(t, 11).controlPlane(1).Config.Bytes())
	for _, dir := range dirs {
		t.Run(filepath.Base(filepath.Dir(dir)), func(t *testing.T) {
			paths, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
			check(t, err)
			configs := map[netip.Addr][]byte{}
			for i, path := range paths {
				data, err := os.ReadFile(path)
				check(t, err)
				roots, _ := yamldoc.Parse(data)
				var texts []string
				for _, root := range roots {
					unredact(root, donors[0])
					text, err := yaml.Marshal(root)
					check(t, err)
					texts = append(texts, string(text))
				}
				text := strings.Join(texts, "---\n")
				address := append(parse(t, text).StaticAddresses(), netip.AddrFrom4([4]byte{203, 0, 113, byte(1 + i)}))[0]
				configs[address] = []byte(text)
			}

			p := reproduced(t, fromFiles(t, configs, version.Version{})...)
			lacks(t, p.plain, "REDACTED", madeUpKey)
			t.Logf("\n%s\n%s", p.all, p.warnings)
		})
	}
}

// madeUpKey is valid wherever base64 is expected.
const madeUpKey = "bWFkZSB1cCBmb3IgdGhlIHRlc3RzIG9mIGltcG9ydCE="

// unredact takes each missing secret from the same place in a donor, if it has one.
func unredact(n, donor *yaml.Node) {
	if n.Value == "REDACTED" {
		if n.Value = madeUpKey; donor != nil {
			n.Value = donor.Value
		}
	}
	for key, value := range yamldoc.Pairs(n) {
		var same *yaml.Node
		if donor != nil {
			_, same = yamldoc.Lookup(donor, key.Value)
		}
		if same == nil && value.Value == "REDACTED" && (key.Value == "ca" || key.Value == "crt" || key.Value == "publicKey") {
			// These are public, and belong in plain files.
			value.Value = strings.Repeat("A", 43) + "="
		}
		unredact(value, same)
	}
	for i := 0; n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
		unredact(n.Content[i], nil)
	}
}
