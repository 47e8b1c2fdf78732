package talhelper

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/tmpl"
)

const fuzzSecret = "hunter2hunter2"

// FuzzRead holds that no talconfig or talenv crashes the readers, or makes them
// give a secret away.
func FuzzRead(f *testing.F) {
	const nodes = "nodes:\n  - &a {hostname: a, ipAddress: '192.0.2.1, b', installDisk: /dev/sda}\n  - {<<: *a, hostname: '${N:-b}'}\n"
	for _, rest := range []string{
		"", "domain: $S\n", "worker: {networkInterfaces: [{mtu: $S}, null]}\n", "patches: ['$$x: ${S']\n", "$S: 1.10\n",
		"worker:\n  networkInterfaces:\n    - {deviceSelector: {driver: $S}, bond: {deviceSelectors: [{}]}, vlans: [{vlanId: 3, dhcp: true}]}\n",
	} {
		f.Add(nodes+rest, "---\nN: c # note\nexport M='x'\n")
	}
	f.Add("\ufeffnodes: [[]]\r\n---\r\nx: y", "a-b: \"open")

	f.Fuzz(func(t *testing.T, config, env string) {
		if strings.Contains(config+env, "hunter") {
			return
		}
		im := newImporter(Options{File: "talconfig.yaml", EnvFiles: []string{"talenv"}, Environ: []string{"S=" + fuzzSecret}})
		im.files[im.File], im.files["talenv"] = &file{path: im.File, text: config}, &file{path: "talenv", text: env}
		im.readVariables()
		if im.readConfig(); !im.HasErrors() {
			for _, n := range items(get(im.root, "nodes")) {
				im.links(items(get(n, "networkInterfaces")))
			}
			im.links(items(get(im.root, "worker.networkInterfaces")))
			if marked := encode(im.markedTree(im.root)); strings.Contains(marked, fuzzSecret) {
				t.Errorf("the secret is in the marked text:\n%s", marked)
			}
		}
		if messages := im.scrub(im.List).Error(); strings.Contains(messages, fuzzSecret) {
			t.Errorf("the secret is in a message:\n%s", messages)
		}
	})
}

// FuzzTranslate holds that what is translated is a Lemnos template.
func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{
		`a: {{ .ClusterConfig.ClusterName | upper | quote }}`, `{ {{- "{{" }}`, `{{ toYaml . }}`, `[{op: add, path: /a/b/c}]`,
		`{{ range $i, $s := .ClusterConfig.ClusterNetwork.PodSubnet }}- {{ $s }}{{ else }}{{ $.ClusterConfig.ClusterName }}{{ end }}`,
		`{{ if eq (index .ClusterConfig.ClusterNetwork.PodSubnet 0) "a" }}a{{ else if true }}b{{ end }}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		footprint(source)
		im := newImporter(Options{})
		marked, err := im.translate(source, im.markLines)
		if err != nil || strings.Contains(source, "zqmark") || strings.Contains(source, "\uE000") {
			return
		}
		spelled := im.spell(marked, func(*variable) {})
		if _, problems := tmpl.Parse(spelled); problems != nil {
			t.Errorf("%q became %q: %v", source, spelled, problems)
		}
	})
}
