package httpapi

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// lifecycle is what the types of prerelease APIs know of their own history.
type lifecycle interface {
	APILifecycleIntroduced() (major, minor int)
	APILifecycleDeprecated() (major, minor int)
	APILifecycleRemoved() (major, minor int)
}

// serves reports whether this release has a kind, and has it switched on.
func (h *Handler) serves(kind *store.Kind) bool {
	if !kind.Typed() || !strings.Contains(kind.Version, "alpha") && !strings.Contains(kind.Version, "beta") {
		return true
	}
	history, ok := kind.New().(lifecycle)
	if !ok {
		return false
	}
	_, introduced := history.APILifecycleIntroduced()
	_, removed := history.APILifecycleRemoved()
	switches, name := strings.Split(h.RuntimeConfig, ","), kind.GroupVersion().String()
	// Flow control is the last API whose beta versions were on by default.
	on := kind.Group == "flowcontrol.apiserver.k8s.io" || slices.Contains(switches, name) || slices.Contains(switches, name+"=true")
	return on && introduced <= int(h.Version.Minor()) && int(h.Version.Minor()) < removed
}

// noteUse counts a request for a deprecated API, and warns its sender.
func (h *Handler) noteUse(w http.ResponseWriter, kind *store.Kind, subresource string) {
	history, ok := kind.New().(lifecycle)
	if !ok {
		return
	}
	_, deprecated := history.APILifecycleDeprecated()
	_, removed := history.APILifecycleRemoved()
	if int(h.Version.Minor()) < deprecated {
		return
	}
	w.Header().Add("Warning", fmt.Sprintf(`299 - "%s %s is deprecated in v1.%d+, unavailable in v1.%d+"`, kind.GroupVersion(), kind.Kind, deprecated, removed))
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.deprecated == nil {
		h.deprecated = map[string]bool{}
	}
	h.deprecated[fmt.Sprintf(`apiserver_requested_deprecated_apis{group=%q,removed_release="1.%d",resource=%q,subresource=%q,version=%q} 1`,
		kind.Group, removed, kind.Resource, subresource, kind.Version)] = true
}

func (h *Handler) metrics(w http.ResponseWriter) {
	h.mu.Lock()
	lines := slices.Sorted(maps.Keys(h.deprecated))
	h.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	fmt.Fprintf(w, "# TYPE kubernetes_build_info gauge\nkubernetes_build_info{git_version=%q} 1\n", h.versionInfo().GitVersion)
	fmt.Fprintln(w, "# TYPE apiserver_requested_deprecated_apis gauge")
	for _, line := range lines {
		fmt.Fprintln(w, line)
	}
}

func (h *Handler) versionInfo() version.Info {
	return version.Info{Major: "1", Minor: strconv.Itoa(int(h.Version.Minor())), GitVersion: "v" + h.Version.String(), Platform: "linux/amd64"}
}

// discover answers for a path of nothing, a group, or a group and a version.
func (h *Handler) discover(w http.ResponseWriter, objects *store.Store, path []string) error {
	var kinds []*store.Kind
	for _, k := range objects.Kinds() {
		if (len(path) < 1 || k.Group == path[0]) && (len(path) < 2 || k.Version == path[1]) && h.serves(k) {
			kinds = append(kinds, k)
		}
	}
	switch {
	case len(kinds) == 0:
		return errNoRoute
	case len(path) == 0:
		return writeJSON(w, metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList"), Groups: groups(kinds)})
	case len(path) == 2:
		return writeJSON(w, resources(kinds))
	case path[0] == "":
		return writeJSON(w, metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}})
	}
	group := groups(kinds)[0]
	group.TypeMeta = typeMeta("APIGroup")
	return writeJSON(w, group)
}

func typeMeta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func groups(kinds []*store.Kind) (list []metav1.APIGroup) {
	versions := map[string][]string{}
	for _, kind := range kinds {
		if kind.Group != "" && !slices.Contains(versions[kind.Group], kind.Version) {
			versions[kind.Group] = append(versions[kind.Group], kind.Version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		group := metav1.APIGroup{Name: name}
		slices.SortFunc(versions[name], func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
		for _, v := range versions[name] {
			group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: name + "/" + v, Version: v})
		}
		group.PreferredVersion = group.Versions[0]
		list = append(list, group)
	}
	return list
}

func resources(kinds []*store.Kind) metav1.APIResourceList {
	list := metav1.APIResourceList{TypeMeta: typeMeta("APIResourceList"), GroupVersion: kinds[0].GroupVersion().String()}
	for _, kind := range kinds {
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: kind.Resource, SingularName: strings.ToLower(kind.Kind), ShortNames: kind.ShortNames, Kind: kind.Kind, Namespaced: kind.Namespaced,
			Verbs: []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
		})
		if kind.HasStatus {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name: kind.Resource + "/status", Kind: kind.Kind, Namespaced: kind.Namespaced, Verbs: []string{"get", "patch", "update"},
			})
		}
		if kind == store.KindOf[*corev1.Pod]() {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name: "pods/eviction", Group: "policy", Version: "v1", Kind: "Eviction", Namespaced: true, Verbs: []string{"create"},
			})
		}
	}
	return list
}
