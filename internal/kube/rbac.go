package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/engine/manifest"
)

// The limits of one reading. A cluster's admins decide how much there is.
const (
	maxRBACObjects, maxRBACBytes = 50_000, 48 << 20
	rbacPerPage, maxRBACPage     = 100, 12 << 20
)

// RBAC is the roles, bindings and ServiceAccounts of a cluster.
type RBAC struct{ c *Client }

// RBAC returns the cluster as access governance needs it.
func (c *Client) RBAC() RBAC { return RBAC{c} }

func (s *server) rbac(verb, kind, namespace string) *rest.Request {
	api := s.RbacV1().RESTClient()
	if kind == access.ServiceAccount {
		api = s.CoreV1().RESTClient()
	}
	return api.Verb(verb).NamespaceIfScoped(namespace, namespace != "").Resource(strings.ToLower(kind)+"s").SetHeader("Accept", "application/json")
}

// All returns every role and binding.
func (r RBAC) All(ctx context.Context) ([]access.Object, error) {
	return r.list(ctx, "", access.ClusterRoleBinding, access.RoleBinding, access.ClusterRole, access.Role)
}

// Provisioned returns those that have the label of a scope, the bindings first. With an error, it returns those that it has read.
func (r RBAC) Provisioned(ctx context.Context, scope access.Scope) ([]access.Object, error) {
	return r.list(ctx, scope.Selector(), access.ClusterRoleBinding, access.RoleBinding, access.ClusterRole, access.Role)
}

// Accounts returns the ServiceAccounts that have that label.
func (r RBAC) Accounts(ctx context.Context, scope access.Scope) ([]access.Object, error) {
	return r.list(ctx, scope.Selector(), access.ServiceAccount)
}

func (r RBAC) list(ctx context.Context, selector string, kinds ...string) (all []access.Object, err error) {
	size := 0
	for _, kind := range kinds {
		for options, more := (metav1.ListOptions{LabelSelector: selector, Limit: rbacPerPage}), true; more; {
			var page struct {
				Metadata metav1.ListMeta `json:"metadata"`
				Items    []access.Object `json:"items"`
			}
			text, err := r.page(ctx, kind, &options)
			if err = cmp.Or(err, json.Unmarshal(text, &page)); err != nil {
				return all, fmt.Errorf("list the %ss: %w", kind, err)
			}
			size += len(text)
			for _, o := range page.Items {
				o.Kind, o.APIVersion, o.ManagedFields = kind, rbacv1.SchemeGroupVersion.String(), nil
				delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
				all = append(all, o)
			}
			if len(all) > maxRBACObjects || size > maxRBACBytes {
				return all, fmt.Errorf("the cluster has more than %d roles and bindings, or than %d MiB of them", maxRBACObjects, maxRBACBytes>>20)
			}
			options.Limit = min(2*options.Limit, rbacPerPage)
			options.Continue, more = page.Metadata.Continue, page.Metadata.Continue != "" && len(page.Items) > 0
		}
	}
	return all, nil
}

// page lowers the limit of its options until a page fits.
func (r RBAC) page(ctx context.Context, kind string, options *metav1.ListOptions) (text []byte, err error) {
	for ; options.Limit > 0; options.Limit /= 4 {
		if err := r.c.use(ctx, func(ctx context.Context, s *server) error {
			body, err := s.rbac("GET", kind, "").VersionedParams(options, scheme.ParameterCodec).Stream(ctx)
			if err != nil {
				return err
			}
			defer body.Close()
			text, err = io.ReadAll(io.LimitReader(body, maxRBACPage+1))
			return err
		}); err != nil || len(text) <= maxRBACPage {
			return text, err
		}
	}
	return nil, fmt.Errorf("one of them takes more than %d MiB", maxRBACPage>>20)
}

// Put leaves a role or a binding just as it is given, in the place of any other of its name. A
// ServiceAccount that exists is left as it is. A namespace that does not exist is created.
func (r RBAC) Put(ctx context.Context, o *access.Object) error {
	text, _ := json.Marshal(o) // It holds only plain data.
	err := r.c.use(ctx, func(ctx context.Context, s *server) error {
		send := func(request *rest.Request) error {
			return request.Param("fieldManager", fieldManager).SetHeader("Content-Type", "application/json").Body(text).Do(ctx).Error()
		}
		write := func() error { return send(s.rbac("PUT", o.Kind, o.Namespace).Name(o.Name)) }
		if o.Kind == access.ServiceAccount {
			if err := s.rbac("GET", o.Kind, o.Namespace).Name(o.Name).Do(ctx).Error(); !apierrors.IsNotFound(err) {
				return err
			}
			write = func() error { return send(s.rbac("POST", o.Kind, o.Namespace)) }
		}
		if err := write(); !apierrors.IsNotFound(err) || o.Namespace == "" {
			return err
		}
		_, err := s.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.Namespace}}, metav1.CreateOptions{FieldManager: fieldManager})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		return write()
	})
	if err != nil {
		return fmt.Errorf("write the %s: %w", o, err)
	}
	return nil
}

// Delete acts only on the very object that is given. A finalizer would keep its rights alive, so that goes first.
func (r RBAC) Delete(ctx context.Context, o *access.Object) error {
	err := r.c.use(ctx, func(ctx context.Context, s *server) error {
		if len(o.Finalizers) > 0 && o.Kind != access.ServiceAccount {
			if err := s.patchRBAC(ctx, o, `"finalizers": null`); err != nil {
				return err
			}
		}
		return s.rbac("DELETE", o.Kind, o.Namespace).Name(o.Name).Body(metav1.NewPreconditionDeleteOptions(string(o.UID))).Do(ctx).Error()
	})
	if ignoreNotFound(err) != nil {
		return fmt.Errorf("delete the %s: %w", o, err)
	}
	return nil
}

// MarkPreexisting annotates the very object that is given, if it is still there.
func (r RBAC) MarkPreexisting(ctx context.Context, o *access.Object) error {
	err := r.c.use(ctx, func(ctx context.Context, s *server) error {
		return s.patchRBAC(ctx, o, fmt.Sprintf(`"annotations": {%q: %q}`, access.OwnerAnnotation, access.OwnerPreexisting))
	})
	if ignoreNotFound(err) != nil {
		return fmt.Errorf("mark the %s: %w", o, err)
	}
	return nil
}

func (s *server) patchRBAC(ctx context.Context, o *access.Object, metadata string) error {
	uid, _ := json.Marshal(o.UID) // It is a string.
	return s.rbac("PATCH", o.Kind, o.Namespace).Name(o.Name).Param("fieldManager", manifest.Marker).SetHeader("Content-Type", string(types.MergePatchType)).
		Body(fmt.Appendf(nil, `{"metadata": {"uid": %s, %s}}`, uid, metadata)).Do(ctx).Error()
}

// User returns the name under which the cluster knows this client.
func (r RBAC) User(ctx context.Context) (name string, err error) {
	if err := r.c.use(ctx, func(ctx context.Context, s *server) error {
		review, err := s.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err == nil {
			name = review.Status.UserInfo.Username
		}
		return err
	}); err != nil {
		return "", fmt.Errorf("ask the cluster who Lemnos is there: %w", err)
	}
	return name, nil
}
