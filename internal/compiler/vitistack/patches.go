package vitistack

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/yamldoc"
)

var usualImages = map[string]string{
	"machine.kubelet.image":           constants.KubeletImage,
	"cluster.apiServer.image":         constants.KubernetesAPIServerImage,
	"cluster.controllerManager.image": constants.KubernetesControllerManagerImage,
	"cluster.scheduler.image":         constants.KubernetesSchedulerImage,
	"cluster.proxy.image":             constants.KubeProxyImage,
}

// controlPlaneOnly are the settings that a worker refuses or has no use for.
var controlPlaneOnly = []diag.Path{
	"machine.features.kubernetesTalosAPIAccess", "cluster.apiServer", "cluster.controllerManager", "cluster.scheduler",
	"cluster.proxy", "cluster.etcd", "cluster.inlineManifests", "cluster.extraManifests", "cluster.extraManifestHeaders",
}

// setting is a value in a machine config that is not divided further.
type setting struct {
	field
	keys []string
}

// destination tells apart the patches that settings go into.
type destination struct{ controlPlane, template, secret bool }

// patches turns what is left of the machine and cluster sections into patches.
func (m *importer) patches(t talosConfig) error {
	var settings []setting
	for _, section := range []field{t.take("machine"), t.take("cluster")} {
		if section.is(yaml.MappingNode) && len(section.node.Content) > 0 {
			fields := yamlFields(reflect.TypeFor[talos.Config]())
			settings = append(settings, m.settings(setting{section, []string{section.name}}, fields[section.name])...)
		}
	}

	groups := map[destination][]setting{}
	for _, s := range settings {
		path := strings.Join(s.keys, ".")
		to := destination{controlPlane: slices.ContainsFunc(controlPlaneOnly, func(p diag.Path) bool { return p.Contains(diag.Path(path)) })}
		if usual, ok := usualImages[path]; ok && s.is(yaml.ScalarNode) {
			// The tag must follow the version, or the first upgrade would be refused.
			repository, variant := m.untag(s.field, m.draft.Cluster.Spec.KubernetesVersion, "kubernetesVersion")
			if repository == "" || repository == usual && variant == "" {
				continue
			}
			s.node, to.template = scalar(repository+":{{ .Cluster.KubernetesVersion }}"+variant), true
		} else {
			to.secret = s.isSecret()
		}
		if path == admissionPath && s.is(yaml.SequenceNode) && slices.ContainsFunc(s.node.Content, repeatsBase) {
			marker := mapping()
			put(marker, []string{"$patch"}, scalar("replace"))
			s.node.Content = slices.Insert(s.node.Content, 0, marker)
		}
		groups[to] = append(groups[to], s)
	}

	var err error
	for _, controlPlane := range []bool{false, true} {
		for _, to := range []destination{{controlPlane, false, false}, {controlPlane, true, false}, {controlPlane, false, true}} {
			if groups[to] != nil {
				err = errors.Join(err, m.addPatch(t, to, groups[to]))
			}
		}
	}
	return err
}

const admissionPath = "cluster.apiServer.admissionControl"

// repeatsBase reports whether an admission plugin has the exemption that Talos's
// base has too. Merging would list it twice, which the API server refuses.
func repeatsBase(plugin *yaml.Node) bool {
	exempt := field{node: plugin}.child("configuration.exemptions.namespaces").items()
	return yamldoc.Text(plugin, "name") == "PodSecurity" &&
		slices.ContainsFunc(exempt, func(f field) bool { return f.is(yaml.ScalarNode) && f.node.Value == "kube-system" })
}

// settings divides a mapping into its values, and names those that Talos does
// not have. Below a type that is not a struct, any key will do.
func (m *importer) settings(s setting, t reflect.Type) []setting {
	if !s.is(yaml.MappingNode) || len(s.node.Content) == 0 {
		return []setting{s}
	}
	known := yamlFields(t)
	var out []setting
	for _, f := range s.entries() {
		switch {
		case known != nil && known[f.name] == nil:
			fix := "Check its place and spelling."
			if near, ok := diag.Closest(f.name, slices.Sorted(maps.Keys(known))); ok {
				fix = "Did you mean " + strconv.Quote(near) + "?"
			}
			m.leaveOut(f, "Talos has no such setting", fix)
		case f.node != nil:
			out = append(out, m.settings(setting{f, append(slices.Clip(s.keys), f.name)}, known[f.name])...)
		case known == nil:
			// In a map of labels or arguments, a key without a value counts.
			f.node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
			out = append(out, setting{f, append(slices.Clip(s.keys), f.name)})
		}
	}
	return out
}

// yamlFields returns a struct's fields by name, or nil for a type that takes any.
func yamlFields(t reflect.Type) map[string]reflect.Type {
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if name == "" {
			return nil
		}
		fields[name] = f.Type
	}
	return fields
}

// isSecret reports whether a plan would hide any part of the setting.
func (s setting) isSecret() bool {
	text, err := encode([]setting{s})
	if err != nil {
		return true
	}
	config, err := machineconfig.Parse(text)
	return err != nil || config.HasSecrets()
}

func encode(settings []setting) ([]byte, error) {
	root := mapping()
	for _, s := range settings {
		put(root, s.keys, s.node)
	}
	for n := range yamldoc.All(root) {
		// The source may be JSON. The encoder quotes again what needs it, but for
		// words such as "on", which only YAML 1.1 takes for a boolean.
		if plain, err := yaml.Marshal(n.Value); n.Kind != yaml.ScalarNode || err == nil && string(plain) == n.Value+"\n" {
			n.Style = 0
		}
	}
	var b bytes.Buffer
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(root), encoder.Close()); err != nil {
		return nil, fmt.Errorf("encode a patch: %w", err)
	}
	return b.Bytes(), nil
}

func (m *importer) addPatch(t talosConfig, to destination, settings []setting) error {
	text, err := encode(settings)
	if err != nil {
		return err
	}
	layer, at, name := &m.draft.Cluster.Spec.MachineSettings, diag.Path("spec.patches"), "credentials"
	if to.controlPlane {
		layer, at, name = &m.draft.Cluster.Spec.ControlPlane.MachineSettings, "spec.controlPlane.patches", "controlplane-credentials"
	}
	at = at.Index(len(layer.Patches))
	patch := v1alpha1.Patch{Inline: string(text), Template: to.template}
	if to.secret {
		if patch = (v1alpha1.Patch{File: "patches/" + name + ".yaml"}); m.draft.Encrypts() {
			patch.File = "patches/" + name + ".sops.yaml"
		}
		m.draft.Files = append(m.draft.Files, scaffold.File{Path: patch.File, Data: text, Secret: true})
	}
	layer.Patches = append(layer.Patches, patch)

	m.origins[at], m.lines[at] = t.field, map[int]field{}
	roots, problems := yamldoc.Parse(text)
	for _, s := range settings {
		if problems == nil {
			m.traceLines(at, roots[0], s)
		}
	}
	return problems.Err()
}

// traceLines records which lines of a patch a setting became.
func (m *importer) traceLines(patch diag.Path, n *yaml.Node, s setting) {
	var key *yaml.Node
	for _, name := range s.keys {
		if key, n = yamldoc.Lookup(n, name); key == nil {
			return
		}
	}
	m.lines[patch][key.Line] = s.field
	for inner := range yamldoc.All(n) {
		m.lines[patch][inner.Line] = s.field
	}
}
