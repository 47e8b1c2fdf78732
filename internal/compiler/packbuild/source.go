package packbuild

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/helm"
	"lemnos.dev/lemnos/internal/compiler/kustomize"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// source is where a pack's objects come from.
type source struct {
	field diag.Path
	// render returns new objects each time.
	render func(ctx context.Context, now time.Time) (objects, error)
}

func (f *file) open(ctx context.Context, document *load.Document) (source, diag.List) {
	switch s := &f.Spec; {
	case s.Helm != nil:
		return f.openChart(ctx, document)
	case s.Kustomize != nil:
		return openOverlay(document.Resolve(s.Kustomize.Path))
	default:
		return openManifests(s.Manifests, document)
	}
}

func openOverlay(dir string) (source, diag.List) {
	const field diag.Path = "spec.kustomize"
	return source{field, func(ctx context.Context, _ time.Time) (objects, error) {
		text, err := kustomize.Build(ctx, dir)
		if err != nil {
			return nil, err
		}
		return artifact.Parse(text)
	}}, checkExists(field.Child("path"), dir)
}

func (f *file) openChart(ctx context.Context, document *load.Document) (source, diag.List) {
	h := f.Spec.Helm
	values, problems := h.readValues(document)
	var chart helm.Chart
	if h.Path != "" {
		chart = helm.Open(document.Resolve(h.Path))
		problems.Add(checkExists(helmField.Child("path"), document.Resolve(h.Path))...)
	} else if !problems.HasErrors() {
		var err error
		if chart, err = helm.Fetch(ctx, h.Repository, h.Chart, h.Version); err != nil {
			problems.Add(diag.Errorf(helmField.Child("repository"), "%v", err))
		}
	}
	return source{helmField, func(ctx context.Context, now time.Time) (objects, error) {
		return chart.Render(ctx, helm.Release{
			Name: cmp.Or(h.ReleaseName, f.Metadata.Name), Namespace: f.Spec.Namespace,
			KubeVersion: h.KubeVersion, APIVersions: h.APIVersions, Values: values, Now: now,
		})
	}}, problems
}

func (h *helmSource) readValues(document *load.Document) (values helm.Values, problems diag.List) {
	for i, name := range h.ValuesFiles {
		field, path := helmField.Child("valuesFiles").Index(i), document.Resolve(name)
		text, err := files.Read(path, yamldoc.MaxSize)
		if err == nil {
			err = values.Add(yamldoc.Normalize(text))
		}
		if err != nil {
			problems.Add(unreadable(field, path, err))
		}
	}
	if h.hasValues() {
		// Through text, so that they mean what they would in a values file.
		text, err := yamldoc.Marshal(&h.Values)
		if err == nil {
			err = values.Add(text)
		}
		if err != nil {
			problems.Add(diag.Errorf(helmField.Child("values"), "%v", err))
		}
	}
	return values, problems
}

func checkExists(field diag.Path, path string) diag.List {
	if _, err := os.Stat(path); err != nil {
		return diag.List{unreadable(field, path, err)}
	}
	return nil
}

func unreadable(field diag.Path, path string, err error) diag.Diagnostic {
	if errors.Is(err, fs.ErrNotExist) {
		return diag.Errorf(field, "%s does not exist", path).WithFix("Give the path from the folder of this file.")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return diag.Errorf(field, "%s: %v", path, err)
}
