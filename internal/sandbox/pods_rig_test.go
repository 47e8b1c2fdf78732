package sandbox_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
)

// serving is a container of the stand-in that answers on the pod's address.
const serving = `
name: main
image: example.invalid/lemnos:1
command: [/lemnosd]
args: ["[$(POD_IP)]:8080"]
env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
ports: [{name: http, containerPort: 8080}]
readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1}
`

func buildStandIn(t *testing.T) string {
	t.Helper()
	return buildProgram(t, "standin")
}

func buildProgram(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", path, "./testdata/"+name).CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", name, err, out)
	}
	return path
}

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	ok(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// servingSpec returns a pod's spec with the one container, for a test to add to.
func servingSpec(t *testing.T, text string) (*corev1.PodSpec, *corev1.Container) {
	t.Helper()
	spec := parse[corev1.PodSpec](t, text)
	spec.Containers = []corev1.Container{*parse[corev1.Container](t, serving)}
	return spec, &spec.Containers[0]
}

// testPod is a pod in the default namespace.
type testPod struct {
	api  kubernetes.Interface
	name string
}

func createPod(t *testing.T, api kubernetes.Interface, name string, spec *corev1.PodSpec) testPod {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec}
	// A new cluster has no ServiceAccount yet.
	eventually(t, func() error {
		return errOf(api.CoreV1().Pods("default").Create(bounded(t), pod, metav1.CreateOptions{}))
	})
	return testPod{api, name}
}

func (p testPod) get(t *testing.T) (*corev1.Pod, error) {
	t.Helper()
	return p.api.CoreV1().Pods("default").Get(bounded(t), p.name, metav1.GetOptions{})
}

// await waits for a summary such as "Running ready restarts=1 last=137", in which * is any count.
func (p testPod) await(t *testing.T, want string) (pod *corev1.Pod) {
	t.Helper()
	eventually(t, func() (err error) {
		if pod, err = p.get(t); err != nil {
			return err
		}
		if matches, _ := path.Match(want, summarize(pod)); !matches {
			return fmt.Errorf("got %q, want %q\n%v", summarize(pod), want, pod.Status.ContainerStatuses)
		}
		return nil
	})
	return pod
}

func summarize(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	add := func(holds bool, word string) {
		if holds {
			words = append(words, word)
		}
	}
	add(kubelet.IsReady(pod), "ready")
	for _, c := range pod.Status.ContainerStatuses[:min(1, len(pod.Status.ContainerStatuses))] {
		if waiting := c.State.Waiting; waiting != nil {
			add(true, waiting.Reason)
		}
		if ended := c.State.Terminated; ended != nil {
			add(true, fmt.Sprint("exit=", ended.ExitCode))
		}
		add(c.RestartCount > 0, fmt.Sprint("restarts=", c.RestartCount))
		if last := c.LastTerminationState.Terminated; last != nil {
			add(true, fmt.Sprint("last=", last.ExitCode))
		}
	}
	return strings.Join(words, " ")
}

// ask calls the stand-in inside the pod.
func ask(t *testing.T, pod *corev1.Pod, path string) string {
	t.Helper()
	req := must(http.NewRequestWithContext(bounded(t), http.MethodGet, "http://"+net.JoinHostPort(pod.Status.PodIP, "8080")+path, nil))(t)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	ok(t, err)
	defer func() { _ = resp.Body.Close() }()
	return string(must(io.ReadAll(resp.Body))(t))
}

func (p testPod) log(t *testing.T, options corev1.PodLogOptions) string {
	t.Helper()
	return string(must(p.api.CoreV1().Pods("default").GetLogs(p.name, &options).DoRaw(bounded(t)))(t))
}

func isAlive(pid int) bool {
	_, err := os.Stat(filepath.Join("/proc", strconv.Itoa(pid)))
	return err == nil
}
