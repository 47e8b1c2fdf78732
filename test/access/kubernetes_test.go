// Package access_test holds Lemnos's answers and ceilings against a real API server's.
package access_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 30, "how many fleets to draw")

	prod = types.NamespacedName{Namespace: "team", Name: "prod"}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type cluster struct {
	kubernetes.Interface

	rbac kube.RBAC
}

func startCluster(t testing.TB) cluster {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig)
	must(t, err)
	config.QPS = -1
	plain, err := kubernetes.NewForConfig(config)
	must(t, err)
	ours, err := kube.FromConfig(config)
	must(t, err)
	t.Cleanup(ours.Close)
	return cluster{plain, ours.RBAC()}
}

func (c cluster) allows(t testing.TB, u access.User, a access.Action) bool {
	t.Helper()
	spec := authorizationv1.SubjectAccessReviewSpec{User: u.Name, Groups: u.Groups, NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: a.Verb, Path: a.Path}}
	if a.Path == "" {
		spec.NonResourceAttributes, spec.ResourceAttributes = nil, &authorizationv1.ResourceAttributes{
			Verb: a.Verb, Group: a.APIGroup, Resource: a.Resource, Subresource: a.Subresource, Name: a.Name, Namespace: a.Namespace,
		}
	}
	review, err := c.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	must(t, err)
	return review.Status.Allowed
}

// bind gives some users a grant with nothing of Lemnos's in between.
func (c cluster) bind(t testing.TB, g accessv1.Grant, users ...string) {
	t.Helper()
	api, meta := c.RbacV1(), metav1.ObjectMeta{GenerateName: "test-"}
	role, err := api.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: g.Rules}, metav1.CreateOptions{})
	must(t, err)
	binding := rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}}
	for _, user := range users {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: "User", Name: user})
	}
	if g.Namespaces == nil {
		_, err = api.ClusterRoleBindings().Create(t.Context(), new(rbacv1.ClusterRoleBinding(binding)), metav1.CreateOptions{})
		must(t, err)
	}
	for _, namespace := range g.Namespaces {
		_, err = api.RoleBindings(namespace).Create(t.Context(), &binding, metav1.CreateOptions{})
		must(t, err)
	}
}

func (c cluster) provision(t testing.TB, r access.Rights) {
	t.Helper()
	for _, o := range access.ScopeCluster.Objects(r) {
		must(t, c.rbac.Put(t.Context(), &o))
	}
}

// settle returns once the authorizer has seen every write so far, to each of the four kinds.
func (c cluster) settle(t testing.TB, name string) {
	t.Helper()
	rule := func(resource string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{resource}}}
	}
	c.provision(t, access.Rights{Name: name, Principal: accessv1.Principal{Kind: "User", Name: name}, Grants: []access.Grant{{Rules: rule("a")}, {Namespaces: namespaces, Rules: rule("b")}}})
	for _, resource := range []string{"a", "b"} {
		for deadline := time.Now().Add(time.Minute); !c.allows(t, access.User{Name: name}, access.Action{Verb: "get", Resource: resource, Namespace: "shop"}); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the authorizer does not catch up")
			}
		}
	}
}

// standIn names the user who has all that a policy allows a principal.
func standIn(policy string, p accessv1.Principal) string {
	return fmt.Sprint("ceiling of ", policy, " for ", p.Kind == "Group", userOf(p))
}

func (c cluster) bindCeilings(t testing.TB, d dice, policies []accessv1.RBACPolicy) {
	t.Helper()
	for _, policy := range policies {
		for _, a := range policy.Spec.Ceiling {
			var users []string
			for _, p := range d.principals {
				if a.Principals == nil || slices.Contains(a.Principals, p) {
					users = append(users, standIn(policy.Name, p))
				}
			}
			c.bind(t, a.Grant, users...)
		}
	}
}

type tally struct{ admitted, refused, allowed, denied int }

func TestAnswersAndCeilingsHoldOnARealAPIServer(t *testing.T) {
	c := startCluster(t)
	c.settle(t, "first")
	var sum tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { trySeed(t, c, seed, &sum) })
	}
	// Draws that all fell on one side would show nothing.
	if t.Logf("%+v", sum); *seeds >= 30 && (min(sum.admitted, sum.refused) < 60 || min(sum.allowed, sum.denied) < 600) {
		t.Errorf("the draws are lopsided: %+v", sum)
	}
	if !c.allows(t, access.User{Groups: []string{access.Masters}}, newDice(0).action()) || !access.NewIndex(nil).Check(access.User{Groups: []string{access.Masters}}, newDice(0).action()).Allowed {
		t.Error("system:masters is not allowed everything by both")
	}
}

func trySeed(t *testing.T, c cluster, seed uint64, sum *tally) {
	d := newDice(seed)
	policies := d.policies()
	ceiling := access.CeilingOf(prod, policies, nil)
	var snapshot access.Snapshot
	for i := range 10 {
		rights, err := access.Resolve(d.profile(fmt.Sprintf("seed%d-%d", seed, i), policies), nil)
		if must(t, err); len(ceiling.Judge(rights)) > 0 {
			sum.refused++
			continue
		}
		c.provision(t, rights)
		sum.admitted, snapshot.Profiles = sum.admitted+1, append(snapshot.Profiles, rights)
	}
	c.bindCeilings(t, d, policies)
	c.settle(t, fmt.Sprint("after", seed))
	payload, err := snapshot.Payload()
	must(t, err)
	snapshot, err = access.ParseSnapshot(payload)
	must(t, err)

	index := access.NewIndex(snapshot.Profiles)
	for range 200 {
		principal, action := one(d, d.principals), d.action()
		user := userOf(principal)
		want := c.allows(t, user, action)
		explained := index.Explain(user, action)
		named := slices.ContainsFunc(index.WhoCan(action), func(p access.Permission) bool { return standIn("", p.Principal) == standIn("", principal) })
		if got := []bool{index.Check(user, action).Allowed, len(explained.Allowing) > 0, named}; slices.Contains(got, !want) {
			t.Fatalf("may %+v %+v? Kubernetes says %t, and Check, Explain and WhoCan say %v of %+v", user, action, want, got, snapshot.Profiles)
		} else if !want {
			sum.denied++
			continue
		}
		sum.allowed++
		for _, policy := range policies {
			if !c.allows(t, access.User{Name: standIn(policy.Name, principal)}, action) {
				t.Fatalf("%+v may %+v by %+v, which is beyond %+v", user, action, explained.Allowing, policy)
			}
		}
	}
}
