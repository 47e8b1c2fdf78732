package install_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestOnARealAPIServer(t *testing.T) {
	config, err := clientcmd.BuildConfigFromFlags("", sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig)
	ok(t, err)
	client, err := kube.FromConfig(config)
	ok(t, err)
	defer client.Close()
	c := cluster{client.Packs(), dynamic.NewForConfigOrDie(config)}
	for name, test := range map[string]func(*testing.T){
		"what was there before, or says so, is not deleted": c.sparesWhatIsNotItsOwn,
		"an object moves to another pack only on request":   c.movesAnObject,
		"an installation that is cut off is finished":       c.resumes,
		"an edited record deletes nothing else":             c.doubtsItsRecord,
		"what can be foreseen is refused before any write":  c.refuses,
		"a Job is awaited, and replaced once it has ended":  c.replacesAJob,
		"a change by somebody else shows in the metadata":   c.showsDrift,
	} {
		t.Run(name, test)
	}
}

type cluster struct {
	install.Cluster

	api dynamic.Interface
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, failed bool, part string) {
	t.Helper()
	if err == nil || errors.Is(err, install.ErrFailed) != failed || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want one with %q, for good: %t", err, part, failed)
	}
}

func object(kind, name, metadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, %s}}", kind, name, metadata)
}

func parse(t *testing.T, objects ...string) []*unstructured.Unstructured {
	t.Helper()
	parsed, err := artifact.Parse([]byte(strings.Join(objects, "\n---\n")))
	ok(t, err)
	return parsed
}

func (c cluster) begin(t *testing.T, name, version string, objects ...string) *install.Installation {
	t.Helper()
	return &install.Installation{Cluster: c.Cluster, Pack: artifact.Pack{Name: name, Version: version, Objects: parse(t, objects...)}, Digest: version, Now: time.Now}
}

func finish(t *testing.T, in *install.Installation) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := in.Advance(t.Context()); err == nil || errors.Is(err, install.ErrFailed) || time.Now().After(deadline) {
			ok(t, err)
			return
		}
	}
}

// put writes an object as somebody else.
func (c cluster) put(t *testing.T, text string) {
	t.Helper()
	_, err := c.Apply(t.Context(), parse(t, text)[0], metav1.ApplyOptions{FieldManager: "somebody", Force: true})
	ok(t, err)
}

func (c cluster) get(t *testing.T, kind, name string) *unstructured.Unstructured {
	t.Helper()
	live, err := c.Get(t.Context(), pack.Ref{APIVersion: "v1", Kind: kind, Namespace: "default", Name: name})
	ok(t, err)
	return live
}

func (c cluster) want(t *testing.T, exists bool, kind string, names ...string) {
	t.Helper()
	for _, name := range names {
		if live := c.get(t, kind, name); (live != nil && live.GetDeletionTimestamp() == nil) != exists {
			t.Errorf("whether there is the %s %s is not %t", kind, name, exists)
		}
	}
}

func (c cluster) sparesWhatIsNotItsOwn(t *testing.T) {
	c.put(t, object("Namespace", "earlier", ""))
	c.put(t, object("ConfigMap", "earlier", "namespace: default"))
	objects := []string{
		object("Namespace", "earlier", ""), object("Namespace", "used", ""), object("Namespace", "unused", ""),
		object("ConfigMap", "earlier", ""), object("ConfigMap", "own", ""), object("ConfigMap", "kept", "annotations: {helm.sh/resource-policy: keep}"),
	}
	finish(t, c.begin(t, "spares", "1", objects...))
	finish(t, c.begin(t, "spares", "2", objects...))
	c.put(t, object("ConfigMap", "theirs", "namespace: used"))

	kept, err := install.Remove(t.Context(), c, "spares", true)
	if ok(t, err); len(kept) != 4 {
		t.Errorf("it says %q", kept)
	}
	c.want(t, true, "Namespace", "earlier", "used")
	c.want(t, true, "ConfigMap", "earlier", "kept")
	c.want(t, false, "Namespace", "unused")
	c.want(t, false, "ConfigMap", "own")
	if labels := c.get(t, "ConfigMap", "kept").GetLabels(); len(labels) > 0 {
		t.Errorf("it keeps the labels %v", labels)
	}
}

func (c cluster) movesAnObject(t *testing.T) {
	finish(t, c.begin(t, "giver", "1", object("ConfigMap", "moved", "")))
	uid := c.get(t, "ConfigMap", "moved").GetUID()
	wantError(t, c.begin(t, "taker", "1", object("ConfigMap", "moved", "")).Advance(t.Context()), true, "belongs to the pack giver")

	finish(t, c.begin(t, "taker", "2", object("ConfigMap", "moved", "annotations: {"+pack.TakeAnnotation+": giver}")))
	finish(t, c.begin(t, "giver", "2", object("ConfigMap", "left", "")))
	if live := c.get(t, "ConfigMap", "moved"); live == nil || live.GetUID() != uid || !slices.Equal(pack.Owners(live), []string{"taker"}) || live.GetLabels()[pack.MemberLabel] == "" {
		t.Errorf("it is %v", live)
	}
}

// cutOff fails each write after some.
type cutOff struct {
	install.Cluster

	left *int
}

func (c cutOff) Apply(ctx context.Context, object *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error) {
	if *c.left--; *c.left < 0 {
		return nil, errors.New("cut off")
	}
	return c.Cluster.Apply(ctx, object, options)
}

func (c cluster) resumes(t *testing.T) {
	first := []string{object("ConfigMap", "first", "")}
	finish(t, c.begin(t, "resumes", "1", first...))
	// The writes are the record, two objects, and the record again.
	for writes := range 4 {
		in := c.begin(t, "resumes", "2", object("ConfigMap", "second", ""), object("ConfigMap", "third", ""))
		in.Cluster = cutOff{c.Cluster, &writes}
		wantError(t, in.Advance(t.Context()), false, "cut off")
		if digest, err := install.Current(t.Context(), c, "resumes"); err != nil || digest == "2" {
			t.Errorf("it counts as %q: %v", digest, err)
		}
		finish(t, c.begin(t, "resumes", "1", first...))
		c.want(t, true, "ConfigMap", "first")
		c.want(t, false, "ConfigMap", "second", "third")
	}
}

func (c cluster) doubtsItsRecord(t *testing.T) {
	c.put(t, object("ConfigMap", "victim", "namespace: default"))
	record := pack.Record{Name: "edited", Inventory: []pack.Item{{Ref: pack.RefOf(c.get(t, "ConfigMap", "victim"))}}}.ConfigMap()
	c.put(t, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {record.json: %q}}", record.Name, record.Namespace, record.Data["record.json"]))
	_, err := install.Remove(t.Context(), c, "edited", true)
	ok(t, err)
	c.want(t, true, "ConfigMap", "victim")
}

func (c cluster) refuses(t *testing.T) {
	for bad, want := range map[string]string{
		"{apiVersion: example.com/v1, kind: Unknown, metadata: {name: a}}": "dependsOn",
		object("ConfigMap", "harmless", "namespace: default"):              "twice",
		object("ConfigMap", "lemnos-journal", "namespace: kube-system"):    "Lemnos's own",
	} {
		wantError(t, c.begin(t, "refused", "1", object("ConfigMap", "harmless", ""), bad).Advance(t.Context()), true, want)
		c.want(t, false, "ConfigMap", "harmless")
	}
	err := c.begin(t, "secretive", "1", "{apiVersion: v1, kind: Secret, metadata: {name: bad}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: s3cr3t}}").Advance(t.Context())
	if wantError(t, err, true, "Secret default/bad"); strings.Contains(err.Error(), "s3cr3t") {
		t.Error(err)
	}
}

// Its Jobs name another controller, so that the test decides how each ends.
func (c cluster) replacesAJob(t *testing.T) {
	job := func(image string) string {
		return `{apiVersion: batch/v1, kind: Job, metadata: {name: check}, spec: {managedBy: example.com/test, template: {spec: {restartPolicy: Never, containers: [{name: a, image: ` + image + `}]}}}}`
	}
	jobs := c.api.Resource(batchv1.SchemeGroupVersion.WithResource("jobs")).Namespace("default")
	end := func(status string) {
		_, err := jobs.Patch(t.Context(), "check", types.MergePatchType, []byte(`{"status": {"startTime": "2026-01-01T00:00:00Z", `+status+`}}`), metav1.PatchOptions{}, "status")
		ok(t, err)
	}
	const (
		complete = `"completionTime": "2026-01-01T00:00:01Z", "succeeded": 1, "conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]`
		failed   = `"failed": 1, "conditions": [{"type": "FailureTarget", "status": "True"}, {"type": "Failed", "status": "True"}]`
	)
	in := c.begin(t, "jobs", "1", job("one"))
	wantError(t, in.Advance(t.Context()), false, "yet to complete")
	wantError(t, c.begin(t, "jobs", "2", job("two")).Advance(t.Context()), false, "still at work")
	end(complete)
	finish(t, in)

	in = c.begin(t, "jobs", "2", job("two"))
	wantError(t, in.Advance(t.Context()), false, "yet to complete")
	end(failed)
	wantError(t, in.Advance(t.Context()), true, "has failed")

	in = c.begin(t, "jobs", "2", job("two"))
	wantError(t, in.Advance(t.Context()), false, "yet to complete")
	end(complete)
	finish(t, in)
}

func (c cluster) showsDrift(t *testing.T) {
	finish(t, c.begin(t, "drifts", "1", "{apiVersion: v1, kind: Secret, metadata: {name: drifts}, stringData: {a: one}}"))
	records, _, err := install.Records(t.Context(), c)
	ok(t, err)
	drifted := func() bool {
		return pack.Fingerprint(c.get(t, "Secret", "drifts"), "drifts") != records["drifts"].Inventory[0].Fingerprint
	}
	if c.put(t, "{apiVersion: v1, kind: Secret, metadata: {name: drifts, namespace: default}, data: {b: dHdv}}"); drifted() {
		t.Error("a field that the pack does not set counts")
	}
	if c.put(t, "{apiVersion: v1, kind: Secret, metadata: {name: drifts, namespace: default}, data: {a: dHdv}}"); !drifted() {
		t.Error("a changed field does not count")
	}
}
