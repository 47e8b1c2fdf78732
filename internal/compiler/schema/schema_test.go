package schema_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/schema"
)

const base = `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: prod}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: 192.0.2.11
  install: {disk: /dev/sda}
  controlPlane:
    nodes: [{name: cp, address: 192.0.2.11}]
`

func validator(t *testing.T) func(text []byte) error {
	compiled, err := jsonschema.CompileString(schema.FileName, schema.JSON)
	if err != nil {
		t.Fatal(err)
	}
	return func(text []byte) error {
		data, err := yaml.YAMLToJSON(text)
		var value any
		if err == nil {
			err = json.Unmarshal(data, &value)
		}
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
}

func TestTheExamplesAreValid(t *testing.T) {
	validate := validator(t)
	paths, _ := filepath.Glob("../../../examples/*/cluster.yaml")
	if len(paths) == 0 {
		t.Fatal("found no examples")
	}
	for _, path := range append(paths, "../../../examples/hardening/baseline.yaml") {
		text, err := os.ReadFile(path)
		if err == nil {
			err = validate(text)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	validate := validator(t)
	with := func(lines ...string) string { return base + "  " + strings.Join(lines, "\n  ") + "\n" }
	edit := func(old, replacement string) string { return strings.Replace(base, old, replacement, 1) }
	for name, c := range map[string]struct {
		text string
		// at is where the schema finds fault, if it does.
		at string
	}{
		"an unquoted contract":        {text: edit("configContract: v1.12", "configContract: 1.10")},
		"labels that are not strings": {text: with("labels: {a: 1, b: true, c: }")},
		"blank fields":                {text: with("workers:", "cni:", "image:", "rollout:")},
		"quoted numbers and booleans": {text: with(`network: {interfaces: [{name: eth0, mtu: "9000", dhcp: "true"}]}`)},
		"an unquoted condition":       {text: with("rollout: {maxUnavailable: 25%, gates: [{name: a, nodeCondition: {type: A, status: False}}]}")},
		"a counted pool":              {text: with("workers: [{name: a, replicas: 0, machineTemplate: {}}]")},
		"Kubernetes metadata":         {text: edit("name: prod", "name: prod, namespace: a, labels: {a: b}")},
		"templates": {text: with("template: true", "values: {cni: none, theAddressOfTheLink: '02:00:00:00:00:12'}",
			"cni: '{{ .Values.cni }}'", "network: {interfaces: [{mac: '{{ .Values.theAddressOfTheLink }}'}]}")},

		"another kind":          {edit("TalosCluster", "Cluster"), "/kind"},
		"no name":               {edit("name: prod", ""), "/metadata"},
		"no Talos version":      {edit("  talosVersion: v1.12.6\n", ""), "/spec"},
		"an unknown field":      {with("endpoint: a"), "/spec"},
		"a misspelt node field": {edit("address:", "adddress:"), "/spec/controlPlane/nodes/0"},
		"a blank address":       {edit("address: 192.0.2.11", "address: "), "/spec/controlPlane/nodes/0/address"},
		"an unknown value":      {with("cni: calico"), "/spec/cni"},
		"a number out of range": {with("network: {interfaces: [{name: eth0, mtu: 1}]}"), "/spec/network/interfaces/0/mtu"},
		"a word for a boolean":  {with("setHostname: maybe"), "/spec/setHostname"},
		"a short schematic ID":  {with("profiles: {a: {image: {schematicID: abc}}}"), "/spec/profiles/a/image/schematicID"},
		"a mapping for text":    {with("patches: [{inline: {machine: {}}}]"), "/spec/patches/0/inline"},
		"an empty patch":        {with("patches: [{late: true}]"), "/spec/patches/0"},
		"two ways to a disk":    {edit("disk: /dev/sda", "disk: /dev/sda, diskSelector: {type: ssd}"), "/spec/install"},
	} {
		t.Run(name, func(t *testing.T) {
			const path = "/project/cluster.yaml"
			_, loadErr := load.Load(load.Options{Files: []string{path}, NoSecrets: true, Overlay: map[string][]byte{path: []byte(c.text)}})
			if (loadErr != nil) != (c.at != "") {
				t.Errorf("the loader says: %v", loadErr)
			}
			if err := validate([]byte(c.text)); (err != nil) != (c.at != "") || err != nil && !strings.Contains(err.Error(), "'"+c.at+"'") {
				t.Errorf("the schema says %v, want a fault at %q", err, c.at)
			}
		})
	}
}

func TestAHardeningProfileHasItsOwnFields(t *testing.T) {
	err := validator(t)([]byte("{apiVersion: lemnos.dev/v1alpha1, kind: HardeningProfile, metadata: {name: a}, spec: {patches: [{inline: a, role: all}]}}"))
	if err == nil || !strings.Contains(err.Error(), "'/spec/patches/0/role'") {
		t.Errorf("the schema says %v", err)
	}
}

func TestANodePoolHasItsOwnFields(t *testing.T) {
	validate := validator(t)
	for spec, at := range map[string]string{
		"cluster: prod, name: a, replicas: 1, machineTemplate: {spec: {hosts: {}}}": "",
		"name: a":                               "/spec",
		"cluster: prod, name: a, cni: none":     "/spec",
		"cluster: prod, name: a, replicas: two": "/spec/replicas",
	} {
		err := validate([]byte("{apiVersion: lemnos.dev/v1alpha1, kind: NodePool, metadata: {name: prod-a}, spec: {" + spec + "}}"))
		if (err != nil) != (at != "") || err != nil && !strings.Contains(err.Error(), "'"+at+"'") {
			t.Errorf("of %s the schema says %v, want a fault at %q", spec, err, at)
		}
	}
}

func TestSharedSettingsAreDescribedOnce(t *testing.T) {
	if n := strings.Count(schema.JSON, "Disk is a device path"); n != 1 {
		t.Errorf("install.disk is described %d times", n)
	}
}
