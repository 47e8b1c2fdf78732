apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: kueue
spec:
  version: 0.19.2
  namespace: kueue-system
  note: From the release's default Kustomize configuration.
  principals:
    - name: kueue-controller-manager
      grants:
        - rules:
            - {apiGroups: [""], resources: [limitranges, namespaces, nodes], verbs: [get, list, watch]}
            - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [""], resources: [pods/finalizers], verbs: [get, update]}
            - {apiGroups: [""], resources: [pods/status], verbs: [get, patch]}
            - {apiGroups: [""], resources: [podtemplates], verbs: [get, list, watch, create, update, delete]}
            - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
            - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [kueue-mutating-webhook-configuration], verbs: [get, update]}
            - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [kueue-validating-webhook-configuration], verbs: [get, update]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [clusterprofiles.multicluster.x-k8s.io], verbs: [get]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [clusterqueues.kueue.x-k8s.io, cohorts.kueue.x-k8s.io, localqueues.kueue.x-k8s.io, multikueueclusters.kueue.x-k8s.io, workloads.kueue.x-k8s.io], verbs: [get, update]}
            - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get, list, watch]}
            - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
            - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
            - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests/status], verbs: [get]}
            - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [batch], resources: [jobs/finalizers, jobs/status], verbs: [get, update, patch]}
            - {apiGroups: [events.k8s.io], resources: [events], verbs: [watch, create, update, patch]}
            - {apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas, prioritylevelconfigurations], verbs: [list, watch]}
            - {apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas/status], verbs: [patch]}
            - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/finalizers], verbs: [get, update]}
            - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [get, update, patch]}
            - {apiGroups: [kubeflow.org], resources: [jaxjobs], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [kubeflow.org], resources: [jaxjobs/finalizers, mpijobs/finalizers, paddlejobs/finalizers, pytorchjobs/finalizers, tfjobs/finalizers, xgboostjobs/finalizers], verbs: [get, update]}
            - {apiGroups: [kubeflow.org], resources: [jaxjobs/status, mpijobs/status, paddlejobs/status, pytorchjobs/status, tfjobs/status, xgboostjobs/status], verbs: [get, update, patch]}
            - {apiGroups: [kubeflow.org], resources: [mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks, clusterqueues, resourceflavors, topologies], verbs: [get, list, watch, update]}
            - {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks/finalizers, clusterqueues/finalizers, resourceflavors/finalizers, topologies/finalizers, workloads/finalizers], verbs: [update]}
            - {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks/status, clusterqueues/status, cohorts/status, localqueues/status, multikueueclusters/status, workloads/status], verbs: [get, update, patch]}
            - {apiGroups: [kueue.x-k8s.io], resources: [cohorts, localqueues, multikueueclusters, multikueueconfigs, provisioningrequestconfigs, workloadpriorityclasses], verbs: [get, list, watch]}
            - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch]}
            - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets/status], verbs: [get, update, patch]}
            - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list, watch]}
            - {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [ray.io], resources: [rayclusters/finalizers, rayjobs/finalizers, rayservices/finalizers], verbs: [get, update]}
            - {apiGroups: [ray.io], resources: [rayclusters/status, rayjobs/status, rayservices/status], verbs: [get, update, patch]}
            - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices], verbs: [get, list, watch]}
            - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch]}
            - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes, trainingruntimes], verbs: [get, list, watch]}
            - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/finalizers], verbs: [get, update]}
            - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/status], verbs: [get, update, patch]}
            - {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: [get, list, watch, update, patch, delete]}
            - {apiGroups: [workload.codeflare.dev], resources: [appwrappers/finalizers], verbs: [get, update]}
            - {apiGroups: [workload.codeflare.dev], resources: [appwrappers/status], verbs: [get, update, patch]}
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [""], resources: [events], verbs: [create, patch]}
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, update]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [multicluster.x-k8s.io], resources: [clusterprofiles], verbs: [get, list, watch]}
        - namespaces: [kube-system]
          rules:
            - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get, list, watch]}
