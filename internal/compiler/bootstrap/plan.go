package bootstrap

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/machines"
	"lemnos.dev/lemnos/internal/secrets"
)

// The names in an output directory. None is one that a project looks for, so the
// directory may be the project's own.
const (
	clusterFile       = "taloscluster.yaml"
	kustomizationFile = "kustomization.yaml"
	machinesDir       = "machines"
	secretPrefix      = "secret-"
	nodePoolPrefix    = "nodepool-"
	hardeningPrefix   = "hardeningprofile-"
)

func secretFile(name string, encrypted bool) string {
	if encrypted {
		return secretPrefix + name + ".sops.yaml"
	}
	return secretPrefix + name + ".yaml"
}

type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
}

// Plan says what would make dir hold the output, and writes nothing.
func (o *Output) Plan(dir string) (Changes, error) {
	d, err := readDirectory(dir, o.Cluster.Name, o.project.Inputs)
	if err != nil {
		return nil, err
	}
	if err := o.guardSecrets(d); err != nil {
		return nil, err
	}
	changes, listed, err := o.planSecrets(d)
	if err != nil {
		return nil, err
	}
	type manifest struct {
		name   string
		object any
	}
	var public []manifest
	for _, p := range o.Hardening {
		name := hardeningPrefix + p.Name + ".yaml"
		public, listed = append(public, manifest{name, p}), append(listed, name)
	}
	for _, np := range o.NodePools {
		name := nodePoolPrefix + np.Name + ".yaml"
		public, listed = append(public, manifest{name, np}), append(listed, name)
	}
	listed = append(listed, clusterFile)
	for _, f := range append(public,
		manifest{clusterFile, o.Cluster},
		manifest{kustomizationFile, kustomization{APIVersion: "kustomize.config.k8s.io/v1beta1", Kind: "Kustomization", Resources: listed}},
	) {
		text, err := yaml.Marshal(f.object)
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", f.name, err)
		}
		change, err := d.put(f.name, text, files.Public)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(d.ours)) {
		spared := o.options.Load.NoSecrets && strings.HasPrefix(name, secretPrefix)
		if !spared && name != kustomizationFile && !slices.Contains(listed, name) {
			changes = append(changes, Change{File: d.join(name), Action: Remove})
		}
	}
	described, err := o.planMachines(d.join(machinesDir))
	return append(changes, described...), err
}

// planSecrets also returns the names of the files, for the kustomization.
func (o *Output) planSecrets(d *directory) (changes Changes, names []string, err error) {
	for _, m := range o.Secrets {
		name, mode := secretFile(m.Name, true), files.Public
		if plain := secretFile(m.Name, false); o.options.NoEncrypt || o.options.Load.NoSecrets && d.ours[plain] != nil {
			name, mode = plain, files.Private
		}
		if names = append(names, name); o.options.Load.NoSecrets {
			if d.ours[name] == nil && !slices.Contains(d.others, name) {
				o.Warnings.Add(diag.Warnf("", "missing, and the kustomization needs it").WithFix("Compile once without --no-secrets.").At(d.join(name), 0))
			}
			continue
		}
		body, err := o.seal(m, d.join(name), d.ours[name])
		if err != nil {
			return nil, nil, err
		}
		change, err := d.put(name, body, mode)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, change)
	}
	return changes, names, nil
}

// guardSecrets refuses to drop what may be the last copy of a cluster's secrets,
// as when the secrets file is missing from a checkout, or was made anew.
func (o *Output) guardSecrets(d *directory) error {
	if o.project.Generated {
		var before v1alpha1.TalosCluster
		if yaml.Unmarshal(d.ours[clusterFile], &before) == nil && before.Spec.Secrets != nil && before.Spec.Secrets.SecretRef != nil {
			return fmt.Errorf("%s was compiled with a secrets file, and now there is none: restore it, or with --no-secrets take generate out of the cluster file; for a new cluster, remove what was compiled", d.join(clusterFile))
		}
	}
	if o.project.Secrets == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(d.ours)) {
		m, err := keyfile.ParseManifest(d.ours[name])
		if err != nil {
			continue
		}
		for _, entry := range m.Data {
			if stored, err := secrets.Parse(entry); err == nil {
				if err := keyfile.CheckReplacement(stored, o.project.Secrets); err != nil {
					return fmt.Errorf("%s cannot be replaced from %s: %w", d.join(name), o.project.SecretsFile, err)
				}
			}
		}
	}
	return nil
}

func (o *Output) planMachines(dir string) (changes Changes, err error) {
	if !o.options.Machines {
		return nil, nil
	}
	if o.project.Cluster.Sealed {
		o.Warnings.Add(diag.Warnf("", "neither written nor checked, since the machines may depend on values and patches that were not read").
			WithFix("Leave out --no-secrets to bring them up to date.").At(dir, 0))
		return nil, nil
	}
	described, err := machines.Describe(o.Cluster.Namespace, o.Cluster.Name, o.project.Cluster, o.project.Renderer, &machineconfig.Cache{})
	if err != nil {
		return nil, err
	}
	manifests, err := machines.Files(described)
	if err != nil {
		return nil, err
	}
	differing, err := machines.Compare(dir, manifests)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		c := Change{File: filepath.Join(dir, name), Action: Keep, text: manifests[name], mode: files.Public}
		if _, differs := slices.BinarySearch(differing.Write, name); differs {
			c.Action = Write
		}
		changes = append(changes, c)
	}
	for _, name := range differing.Remove {
		changes = append(changes, Change{File: filepath.Join(dir, name), Action: Remove})
	}
	return changes, nil
}
