package talhelper_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"lemnos.dev/lemnos/internal/compiler/talhelper"
)

// TestProjects imports each project in testdata. Its want/ files list runs of
// words, one a line, that the cluster file, the messages or a node's config has.
func TestProjects(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	check(t, err)
	for _, path := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive := readFile(t, path)
			o := project(t, archive)
			if form, err := os.ReadFile(filepath.Join(o.Dir, "network")); err == nil {
				o.Network = talhelper.NetworkForm(strings.TrimSpace(string(form)))
			}
			draft, warnings, err := talhelper.Import(o)
			check(t, err)
			got := write(t, draft)
			got["cluster"], got["messages"] = readFile(t, filepath.Join(o.Dir, "cluster.yaml")), warnings.Error()
			for _, f := range draft.Files {
				got[f.Path] = string(f.Data)
			}
			for _, f := range txtar.Parse([]byte(archive)).Files {
				if name, ok := strings.CutPrefix(f.Name, "want/"); ok {
					expect(t, name, got[name], strings.Split(strings.TrimSpace(string(f.Data)), "\n")...)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	const one = "talosVersion: v1.11.5\nnodes:\n  - {hostname: a, ipAddress: 192.0.2.11, controlPlane: true, installDisk: /dev/sda}\n"
	for name, c := range map[string]struct{ archive, want string }{
		"unset variable":    {one + "# $comment\ndomain: ${DOMAIN}\n", "talconfig.yaml:8: error: the variable DOMAIN is not set"},
		"empty variable":    {one + "domain: $D\n-- talenv.yaml --\nD: ''\n", "talconfig.yaml:7: error: the variable D is set but empty"},
		"open brace":        {one + "domain: ${D\n", "talconfig.yaml:7: error: a ${ has no closing brace"},
		"unescaped dollar":  {one + "patches: ['@p.yaml']\n-- p.yaml --\nmachine:\n  time:\n    $patch: delete\n", "p.yaml:3: error: the variable patch is not set"},
		"missing file":      {one + "patches: ['@p.yaml']\n", "talconfig.yaml:7: error: patches[0]:"},
		"unknown field":     {one + "patches:\n  - |\n    machine:\n      sysctl: {a: b}\n", "talconfig.yaml:10: error: patches[0]: cannot apply the patch: Talos 1.12 has no field machine.sysctl"},
		"wrong type":        {one + "worker:\n  nameservers: 192.0.2.53\n", "talconfig.yaml:8: error: worker.nameservers: expected a list"},
		"wrong value":       {one + "worker:\n  networkInterfaces: [{mtu: big}]\n", "talconfig.yaml:8: error: worker.networkInterfaces[0].mtu: not a valid int"},
		"twice":             {one + "endpoint: https://a\n", "talconfig.yaml:7: error: endpoint: set twice"},
		"no nodes":          {"", "not a talhelper config"},
		"host name":         {strings.Replace(one, "192.0.2.11", "a.example.com", 1), "fix: Give --address a=IP."},
		"no disk":           {strings.Replace(one, ", installDisk: /dev/sda", "", 1), "talconfig.yaml:6: error: nodes[0]: the node has neither installDisk"},
		"too new":           {strings.Replace(one, "1.11.5", "1.14.0", 1), "talconfig.yaml:4: error: talosVersion: for Talos v1.14"},
		"Kubernetes":        {strings.Replace(one, "1.11.5", "1.7.0", 1), "talconfig.yaml:3: error: kubernetesVersion: Talos v1.7.0 does not support"},
		"installer's tag":   {one + "imageFactory: {installerURLTmpl: 'a.example.com/{{.ID}}:latest'}\n", "talconfig.yaml:7: error: imageFactory.installerURLTmpl:"},
		"pinned kubelet":    {one + "patches: ['@p.yaml']\n-- p.yaml --\nmachine:\n  kubelet:\n    image: a.example.com/kubelet:v1.32.0\n", "p.yaml:3: error: a patch may not change the version"},
		"changed config":    {one + "patches: ['[{op: remove, path: /cluster/scheduler/image}]']\n", "would change the config of a: cluster.scheduler.image: nothing -> registry.k8s.io"},
		"template function": {one + "controlPlane:\n  nodeLabels: {a: '{{ env \"A\" }}'}\n", `talconfig.yaml:8: error: controlPlane.nodeLabels[a]: cannot run the template: function "env" not defined`},
		"template of a key": {one + "controlPlane:\n  nodeAnnotations: {a: '{{ .MachineConfig.MachineToken | b64enc }}'}\n", "nothing for .MachineConfig.MachineToken, and its result holds a secret"},
		"secret structure":  {one + "clusterPodNets: ${KEY}\n-- talenv.yaml --\nKEY: '[10.1.0.0/16]'\n", "talconfig.yaml:7: error: ${KEY} holds YAML and not one value"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			draft, _, err := talhelper.Import(project(t, c.archive))
			if err == nil || draft != nil {
				t.Fatal("the project was imported")
			}
			expect(t, "the error", err.Error(), c.want)
		})
	}
}

func TestNoMessageHoldsASecret(t *testing.T) {
	const nodes = "talosVersion: v1.11.5\nnodes:\n  - {hostname: a, ipAddress: 192.0.2.11, controlPlane: true, installDisk: /dev/sda}\n"
	for _, use := range []string{
		"domain: ${S}!",
		"worker:\n  networkInterfaces:\n    - mtu: ${S}",
		"controlPlane:\n  nameservers: ['${S}']",
		"controlPlane:\n  nodeTaints:\n    ${S}!: ${S}",
		"patches: ['@${S}.yaml']",
		"patches: ['machine: {install: {wipe: ${S}}}']",
		"patches: ['machine: {${S}: ${S}}']",
		"patches: ['[{op: remove, path: /${S}}]']",
		"patches: ['{{ fail \"${S}\" }} x']",
	} {
		o := project(t, nodes+use+"\n")
		o.Environ = []string{"S=hunter2hunter2hunter2"}
		draft, warnings, err := talhelper.Import(o)
		if err != nil {
			expect(t, use, err.Error(), "error:", "!hunter")
			continue
		}
		write(t, draft)
		expect(t, use, warnings.Error()+readFile(t, filepath.Join(o.Dir, "cluster.yaml")), "{{ .Values.S }}", "!hunter")
	}
}
