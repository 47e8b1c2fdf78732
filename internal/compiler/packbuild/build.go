// Package packbuild turns a PackBuild file into a pack: a Helm chart, a
// Kustomize overlay or plain manifests, rendered once into an artifact, and a
// ClusterPack that pins its digest.
//
// Building reads files and may download a chart. It writes and pushes nothing
// until asked. Its messages name objects and fields, and never show their values.
package packbuild

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	packs "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

type objects = []*unstructured.Unstructured

// Result is a built pack.
type Result struct {
	ClusterPack *packs.ClusterPack
	Artifact    *artifact.Artifact
	// Objects counts those in the pack.
	Objects int
	// Hooks says what became of each Helm hook.
	Hooks    []Hook
	Warnings diag.List
}

// Build renders the PackBuild file at path. Its error is a diag.List.
func Build(ctx context.Context, path string) (*Result, error) {
	f, document, problems := read(path)
	if f == nil {
		return nil, problems
	}
	result, problems := f.build(ctx, document)
	if problems = document.Locate(problems); problems.HasErrors() {
		return nil, problems
	}
	result.Warnings = problems
	return result, nil
}

// The two renders are made at times that differ in every unit, so that a time stamp shows.
var renderTimes = [2]time.Time{time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC), time.Date(2032, 11, 24, 17, 38, 49, 0, time.UTC)}

func (f *file) build(ctx context.Context, document *load.Document) (*Result, diag.List) {
	s := &f.Spec
	from, problems := f.open(ctx, document)
	if problems.HasErrors() {
		return nil, problems
	}
	var (
		renders [2]objects
		hooks   []Hook
	)
	for i, now := range renderTimes {
		rendered, err := from.render(ctx, now)
		if err != nil {
			return nil, diag.List{diag.Errorf(from.field, "%v", err)}
		}
		renders[i], hooks = s.Hooks.apply(rendered)
	}
	problems.Add(refusedHooks(hooks)...)
	problems.Add(s.checkSecrets(renders[0])...)
	problems.Add(checkReproducible(from.field, renders[0], renders[1])...)
	if problems.HasErrors() {
		return nil, problems
	}

	pack := artifact.Pack{Name: f.Metadata.Name, Version: s.Version, Namespace: s.Namespace, Objects: s.withNamespace(renders[0])}
	encoded, err := artifact.Encode(pack)
	if err != nil {
		return nil, diag.List{diag.Errorf(from.field, "%v", err)}
	}
	return &Result{ClusterPack: f.clusterPack(encoded.Digest()), Artifact: encoded, Objects: len(pack.Objects), Hooks: hooks}, problems
}

func (f *file) clusterPack(digest string) *packs.ClusterPack {
	return &packs.ClusterPack{
		TypeMeta:   metav1.TypeMeta{APIVersion: packs.APIVersion, Kind: packs.ClusterPackKind},
		ObjectMeta: metav1.ObjectMeta{Name: packs.ClusterPackName(f.Metadata.Name, f.Spec.Version)},
		Spec: packs.ClusterPackSpec{
			Name: f.Metadata.Name, Version: f.Spec.Version, Digest: digest,
			Repository: f.Spec.Repository, PullSecretName: f.Spec.PullSecretName,
		},
	}
}
