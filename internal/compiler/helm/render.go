package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/pack/artifact"
)

// Release is what a chart is rendered for.
type Release struct {
	Name, Namespace string
	KubeVersion     string
	// APIVersions are added to the built-in ones in .Capabilities.
	APIVersions []string
	Values      Values
	// Now is what the template function of that name returns.
	Now time.Time
}

// CheckReleaseName returns what keeps name from being a release's.
func CheckReleaseName(name string) error { return chartutil.ValidateReleaseName(name) }

// CheckKubeVersion returns what keeps version from being one of Kubernetes.
func CheckKubeVersion(version string) error {
	_, err := common.ParseKubeVersion(version)
	return err
}

// Render returns the chart's CRDs and then its objects, hooks among them, in
// the order in which Helm installs kinds. It contacts no cluster, so lookup finds nothing.
func (c Chart) Render(ctx context.Context, r Release) ([]*unstructured.Unstructured, error) {
	loaded, err := c.load()
	if err != nil {
		return nil, err
	}
	scope, err := r.scope(loaded)
	if err != nil {
		return nil, err
	}
	renderer := engine.Engine{CustomTemplateFuncs: template.FuncMap{"now": func() time.Time { return r.Now }}}
	files, err := renderer.RenderWithContext(ctx, loaded, scope)
	if err != nil {
		return nil, err
	}

	var crds, objects []*unstructured.Unstructured
	for _, crd := range loaded.CRDObjects() {
		found, err := artifact.Parse(crd.File.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", crd.Filename, err)
		}
		crds = append(crds, found...)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") || strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		found, err := artifact.Parse(respell(files[name]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, found...)
	}
	// Helm's own sorter is not used, since it drops a hook that it does not know.
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(rank(a.GetKind()), rank(b.GetKind())), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	return append(crds, objects...), nil
}

// scope returns what templates see as the dot, and drops the subcharts that the values turn off.
func (r Release) scope(c *chart.Chart) (common.Values, error) {
	version, err := common.ParseKubeVersion(r.KubeVersion)
	if err != nil {
		return nil, err
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, and kubeVersion is %s", wanted, r.KubeVersion)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, r.APIVersions)

	// A template may change its values.
	values := runtime.DeepCopyJSON(r.Values.tree)
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, fmt.Errorf("choose the subcharts: %w", err)
	}
	return util.ToRenderValues(c, values, common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}, capabilities)
}

// respell separates documents as Helm does, which forgives "---apiVersion: v1".
func respell(text string) []byte {
	documents := releaseutil.SplitManifests(text)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))

	var out []byte
	for _, key := range keys {
		out = fmt.Appendf(out, "---\n%s\n", documents[key])
	}
	return out
}

func rank(kind string) int {
	if i := slices.Index(releaseutil.InstallOrder, kind); i >= 0 {
		return i
	}
	return len(releaseutil.InstallOrder)
}
