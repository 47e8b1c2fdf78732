package adopt_test

import (
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/compiler/adopt"
	"lemnos.dev/lemnos/internal/version"
)

func placed(t *testing.T, text string) []adopt.Node {
	t.Helper()
	read, err := adopt.ReadFiles([]adopt.File{{Path: "a.yaml", Data: []byte(text)}})
	check(t, err)
	nodes, _, err := adopt.Place(read, nil, version.Version{})
	check(t, err)
	return nodes
}

// resource returns a config as `talosctl get machineconfig -o yaml` prints it.
func resource(n adopt.Node, id, style string) string {
	spec := strings.ReplaceAll(string(n.Config.Bytes()), "\n", "\n    ")
	return fmt.Sprintf("---\nnode: %s\nmetadata:\n    type: MachineConfigs.config.talos.dev\n    id: %s\nspec: %s\n    %s\n", n.Address, id, style, spec)
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	m := newMaker(t, 11)
	n := m.controlPlane(11, "machine: {network: {interfaces: [{interface: eth0, addresses: [192.0.2.11/24]}]}}")
	text := string(n.Config.Bytes())
	for name, saved := range map[string]string{
		"from Windows":          "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"between separators":    "---\n" + text + "---\n",
		"from talosctl":         resource(n, "persistent", "|") + resource(n, "v1alpha1", "|"),
		"from an old talosctl":  resource(n, "v1alpha1", ""),
		"with another's output": resource(n, "v1alpha1", "|") + resource(m.worker(21), "v1alpha1", "|"),
	} {
		if got := imported(t, placed(t, saved)...).rendered[n.Address]; got.Hash() != n.Config.Hash() {
			t.Errorf("%s: the config differs", name)
		}
	}

	_, _, err := adopt.Import(placed(t, resource(m.controlPlane(11), "persistent", "|")+resource(n, "v1alpha1", "|")), adopt.Options{})
	contains(t, fmt.Sprint(err), "a.yaml: error:", "staged")
}
