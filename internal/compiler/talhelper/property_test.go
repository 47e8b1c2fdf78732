package talhelper_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/compiler/talhelper"
)

// randomProject draws a project from content, and the order of its keys from
// order. Its patches append to two lists, so that their order shows.
func randomProject(content, order *rand.Rand) (config string, servers map[string]string) {
	object := func(fields ...string) string {
		fields = slices.DeleteFunc(fields, func(s string) bool { return s == "" })
		order.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		return "{" + strings.Join(fields, ", ") + "}"
	}
	oneOf := func(choices ...string) string { return choices[content.IntN(len(choices))] }
	patches := func() (field string, added []string) {
		var texts []string
		for range content.IntN(3) {
			name := oneOf("a", "b", "c") + ".example.com"
			text := oneOf("machine: {time: {servers: [%s]}}", "machine: {udev: {rules: [%s]}}", "machine: {env: {SERVER: %s}}")
			if texts = append(texts, "'"+fmt.Sprintf(text, name)+"'"); strings.Contains(text, "time") {
				added = append(added, "- "+name)
			}
		}
		return "patches: [" + strings.Join(texts, ", ") + "]", added
	}

	global, last := patches()
	shared, first := patches()
	servers = map[string]string{}
	var nodes []string
	for i := range 3 + content.IntN(3) {
		own, added := patches()
		if i == 0 {
			added = slices.Concat(added, last)
		} else {
			added = slices.Concat(first, added, last)
		}
		servers[fmt.Sprint("n", i)] = strings.Join(added, " ")
		link := object("interface: eth0", fmt.Sprintf("addresses: [192.0.2.%d/24]", 20+i), oneOf("", "dhcp: false", "dummy: false"))
		nodes = append(nodes, object(fmt.Sprint("hostname: n", i), fmt.Sprint("ipAddress: 192.0.2.", 20+i), fmt.Sprint("controlPlane: ", i == 0), own,
			"installDisk: /dev/"+oneOf("sda", "sda", "sdb"), oneOf("", "kernelModules: [{name: zfs}]"), oneOf("", "networkInterfaces: ["+link+"]"),
			oneOf("", "nodeLabels: "+object("rack: "+oneOf("a", "b"), "zone: z")), oneOf("", "volumes: [{name: EPHEMERAL, provisioning: {maxSize: 9GiB}}]")))
	}
	return object("clusterName: lab", "endpoint: 'https://192.0.2.10:6443'", "kubernetesVersion: 1.33.4", "talosVersion: "+oneOf("1.11.5", "1.12.6"),
		global, "worker: "+object(shared, "nameservers: [192.0.2.53]"), "nodes: ["+strings.Join(nodes, ", ")+"]"), servers
}

func TestImportIsStableAndKeepsTheOrderOfPatches(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run := func(order uint64) (configs map[string]string, cluster string) {
				config, servers := randomProject(rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, order)))
				o := project(t, "")
				check(t, os.WriteFile(o.File, []byte(config), 0o600))
				draft, _, err := talhelper.Import(o)
				check(t, err)
				configs = write(t, draft)
				for name, want := range servers {
					if _, after, _ := strings.Cut(strings.Join(strings.Fields(configs[name]), " "), "time: servers: "); !strings.HasPrefix(after, want) {
						t.Errorf("%s has the time servers %.80q, want %q", name, after, want)
					}
				}
				lines := strings.Split(readFile(t, filepath.Join(o.Dir, "cluster.yaml")), "\n")
				return configs, strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "talsecret") }), "\n")
			}
			configs, cluster := run(1)
			if _, again := run(1); again != cluster {
				t.Errorf("a second import differs:\n%s", cmp.Diff(cluster, again))
			}
			if shuffled, _ := run(2); !cmp.Equal(configs, shuffled) {
				t.Errorf("the order of keys changed the configs:\n%s", cmp.Diff(configs, shuffled))
			}
		})
	}
}
