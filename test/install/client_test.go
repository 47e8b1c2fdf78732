package install_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

// user is impersonated. RBAC allows one who is mighty everything, which leaves
// only admission to refuse.
type user struct {
	name   string
	mighty bool
}

var (
	manager = user{"system:serviceaccount:lemnos-system:lemnos-manager", false}
	flux    = user{"system:serviceaccount:flux-system:kustomize-controller", true}
	argo    = user{"system:serviceaccount:argocd:argocd-application-controller", true}
	admin   = user{"root", true}
)

type cluster struct {
	shell
	config *rest.Config
}

func connect(t *testing.T, sh shell) *cluster {
	config, err := clientcmd.BuildConfigFromFlags("", sh.kubeconfig)
	check(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return &cluster{sh, config}
}

func (c *cluster) as(u user) dynamic.Interface {
	config := rest.CopyConfig(c.config)
	config.Impersonate.UserName = u.name
	if u.mighty {
		config.Impersonate.Groups = []string{"system:masters"}
	}
	return dynamic.NewForConfigOrDie(config)
}

// object is a manifest. A constant one that does not parse is a mistake in the test.
type object string

func (o object) in(client dynamic.Interface) (*unstructured.Unstructured, dynamic.ResourceInterface) {
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(o), u); err != nil {
		panic(fmt.Sprintf("%v in %s", err, o))
	}
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return u, client.Resource(resource).Namespace(u.GetNamespace())
}

func (c *cluster) create(t *testing.T, as user, o object) {
	t.Helper()
	u, resource := o.in(c.as(as))
	eventually(t, func() error {
		_, err := resource.Create(t.Context(), u, metav1.CreateOptions{})
		return err
	})
}

// request is a dry run, so that attempts do not depend on each other.
type request func(context.Context, dynamic.Interface) error

var dryRun = []string{metav1.DryRunAll}

func create(o object) request {
	return func(ctx context.Context, client dynamic.Interface) error {
		u, resource := o.in(client)
		_, err := resource.Create(ctx, u, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
}

// replace updates, for kinds that the manager may not patch.
func replace(o object, subresource ...string) request {
	return func(ctx context.Context, client dynamic.Interface) error {
		u, resource := o.in(client)
		_, err := resource.Update(ctx, u, metav1.UpdateOptions{DryRun: dryRun}, subresource...)
		return err
	}
}

func patch(o object, change string, subresource ...string) request {
	return func(ctx context.Context, client dynamic.Interface) error {
		data, err := yaml.YAMLToJSON([]byte(change))
		if err != nil {
			return err
		}
		u, resource := o.in(client)
		_, err = resource.Patch(ctx, u.GetName(), types.MergePatchType, data, metav1.PatchOptions{DryRun: dryRun}, subresource...)
		return err
	}
}

func remove(o object) request {
	return func(ctx context.Context, client dynamic.Interface) error {
		u, resource := o.in(client)
		return resource.Delete(ctx, u.GetName(), metav1.DeleteOptions{DryRun: dryRun})
	}
}

type attempt struct {
	name    string
	as      user
	request request
	// refusal is part of the message, or empty if the request is to be accepted.
	refusal string
}

// try expects the first attempt to be refused, and waits for that: until its
// policy is loaded, the API server accepts everything.
func (c *cluster) try(t *testing.T, attempts []attempt) {
	eventually(t, func() error { return c.outcome(t, attempts[0]) })
	for _, a := range attempts[1:] {
		if err := c.outcome(t, a); err != nil {
			t.Error(err)
		}
	}
}

func (c *cluster) outcome(t *testing.T, a attempt) error {
	err := a.request(t.Context(), c.as(a.as))
	switch {
	case a.refusal == "" && err != nil:
		return fmt.Errorf("%s: refused: %w", a.name, err)
	case a.refusal != "" && (err == nil || !strings.Contains(err.Error(), a.refusal)):
		return fmt.Errorf("%s: want a refusal with %q, got %w", a.name, a.refusal, err)
	}
	return nil
}
