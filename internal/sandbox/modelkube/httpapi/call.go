package httpapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// call is a request for a resource.
type call struct {
	store.Request
	eviction, log bool

	objects  *store.Store
	keys     store.Keyring
	kubelets http.RoundTripper
	w        http.ResponseWriter
	r        *http.Request
}

// parse reads GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func (h *Handler) parse(w http.ResponseWriter, r *http.Request, objects *store.Store, path []string) (*call, error) {
	query := r.URL.Query()
	agent, _, _ := strings.Cut(r.UserAgent(), "/")
	c := &call{
		objects: objects, keys: h.Keys, kubelets: h.Kubelets, w: w, r: r,
		Request: store.Request{DryRun: query.Has("dryRun"), Manager: cmp.Or(query.Get("fieldManager"), agent)},
	}

	groupVersion, rest := schema.GroupVersion{Group: path[0], Version: path[1]}, path[2:]
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" {
		c.Namespace, rest = rest[1], rest[2:]
	}
	c.Kind = objects.Resource(groupVersion.WithResource(rest[0]))
	if c.Kind == nil || !h.serves(c.Kind) || len(rest) > 3 || c.Namespace != "" && !c.Kind.Namespaced {
		return nil, errNoRoute
	}
	rest = append(slices.Clip(rest), "", "")
	c.Name = rest[1]
	subresource := rest[2]
	isPod := c.Kind == store.KindOf[*corev1.Pod]()
	c.Status, c.eviction, c.log = subresource == "status" && c.Kind.HasStatus, subresource == "eviction" && isPod, subresource == "log" && isPod
	if subresource != "" && !c.Status && !c.eviction && !c.log {
		return nil, errNoRoute
	}
	h.noteUse(w, c.Kind, subresource)
	return c, nil
}

func (c *call) serve() error {
	// Everything but a create starts by reading what is stored.
	if c.r.Method != http.MethodPost {
		if err := c.objects.Decrypt(c.Request, c.keys); err != nil {
			return err
		}
	}
	var (
		code   = http.StatusOK
		answer runtime.Object
		err    error
	)
	switch method, named := c.r.Method, c.Name != ""; {
	case c.eviction && method == http.MethodPost:
		code = http.StatusCreated
		answer, err = success(code), c.evict()
	case !named && (method == http.MethodGet || method == http.MethodDelete):
		return c.serveCollection()
	case !named && method == http.MethodPost:
		code = http.StatusCreated
		answer, err = c.submit(c.objects.Create)
	case !named || c.eviction || method == http.MethodPost:
		err = apierrors.NewMethodNotSupported(c.Kind.GroupResource(), method)
	case method == http.MethodPut:
		answer, err = c.submit(c.objects.Update)
	case method == http.MethodPatch:
		code, answer, err = c.patch()
	case method == http.MethodDelete:
		answer, err = c.delete()
	default:
		answer, err = c.objects.Get(c.Kind, c.Namespace, c.Name)
	}
	if err != nil {
		return err
	}
	if c.r.Method != http.MethodGet && !c.DryRun {
		if err := c.objects.Encrypt(answer, c.keys); err != nil {
			return err
		}
	}
	c.answer(code, answer)
	return nil
}

func (c *call) answer(code int, object runtime.Object) {
	write(c.w, negotiate(c.r, c.Kind.Typed()), code, object)
}

func success(code int) *metav1.Status {
	return &metav1.Status{TypeMeta: typeMeta("Status"), Status: metav1.StatusSuccess, Code: int32(code)}
}

func (c *call) submit(to func(store.Request, store.Object) (store.Object, error)) (store.Object, error) {
	object := c.Kind.New()
	if err := decode(c.r, object); err != nil {
		return nil, err
	}
	return to(c.Request, object)
}

func (c *call) patch() (code int, object store.Object, err error) {
	body, err := readBody(c.r)
	if err != nil {
		return 0, nil, err
	}
	format, _, _ := strings.Cut(c.r.Header.Get("Content-Type"), ";")
	if types.PatchType(format) != types.ApplyYAMLPatchType {
		object, err = c.objects.Patch(c.Request, types.PatchType(format), body)
		return http.StatusOK, object, err
	}

	wanted, query := &unstructured.Unstructured{}, c.r.URL.Query()
	if err := yaml.Unmarshal(body, &wanted.Object); err != nil {
		return 0, nil, apierrors.NewBadRequest("error decoding YAML: " + err.Error())
	}
	c.Manager = query.Get("fieldManager")
	object, created, err := c.objects.Apply(c.Request, wanted, query.Get("force") == "true")
	if created {
		return http.StatusCreated, object, err
	}
	return http.StatusOK, object, err
}

func (c *call) delete() (store.Object, error) {
	var options metav1.DeleteOptions
	if err := decode(c.r, &options); err != nil {
		return nil, err
	}
	return c.objects.Delete(c.Request, options)
}

func (c *call) evict() error {
	var eviction policyv1.Eviction
	if err := decode(c.r, &eviction); err != nil {
		return err
	}
	if eviction.Name != c.Name {
		return apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	return c.objects.Evict(c.Request, eviction.DeleteOptions)
}
