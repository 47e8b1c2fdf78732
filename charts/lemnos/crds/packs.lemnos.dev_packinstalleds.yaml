---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: packinstalleds.packs.lemnos.dev
spec:
  group: packs.lemnos.dev
  names:
    categories:
    - lemnos
    kind: PackInstalled
    listKind: PackInstalledList
    plural: packinstalleds
    singular: packinstalled
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.name
      name: Pack
      type: string
    - jsonPath: .status.revisions[0].version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PackInstalled is one pack on one cluster. Only Lemnos writes
          it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what was last asked for.
            properties:
              cluster:
                description: Cluster names the TalosCluster.
                type: string
              delivery:
                description: Delivery names the PackDelivery. It is empty for the
                  cluster's cniPack.
                type: string
              dependsOn:
                description: DependsOn is the delivery's.
                items:
                  type: string
                type: array
              name:
                description: Name is the spec.name of its ClusterPacks.
                type: string
              pack:
                description: Pack names the ClusterPack that it should have.
                type: string
              removal:
                description: Removal is the delivery's.
                enum:
                - keep
                - delete
                type: string
            required:
            - cluster
            - name
            - pack
            - removal
            type: object
          status:
            description: Status is what the cluster's own record says.
            properties:
              conditions:
                description: Conditions has Ready, and whatever else applies.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              corrections:
                description: Corrections has the time of each recent run that was
                  to undo drift.
                items:
                  format: date-time
                  type: string
                type: array
              inventory:
                description: Inventory names each object, as in "DaemonSet kube-system/cilium".
                items:
                  type: string
                type: array
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              reapplied:
                description: Reapplied is the value of the annotation lemnos.dev/reapply
                  that has had its run.
                type: string
              revisions:
                description: Revisions are the last ten that became healthy, the current
                  one first.
                items:
                  description: Revision is one version of a pack, as it was applied.
                  properties:
                    at:
                      description: At is when it was begun.
                      format: date-time
                      type: string
                    digest:
                      description: Digest is the artifact's.
                      type: string
                    number:
                      description: Number counts from 1.
                      format: int32
                      type: integer
                    pack:
                      description: Pack names the ClusterPack. It is empty for one
                        that the command line has applied.
                      type: string
                    version:
                      description: Version is the pack's.
                      type: string
                  required:
                  - at
                  - digest
                  - number
                  - version
                  type: object
                type: array
              run:
                description: Run names the RunnerConfig that is at work on it.
                type: string
              unfinished:
                description: Unfinished is a revision that has been begun, and has
                  not become healthy.
                properties:
                  at:
                    description: At is when it was begun.
                    format: date-time
                    type: string
                  digest:
                    description: Digest is the artifact's.
                    type: string
                  number:
                    description: Number counts from 1.
                    format: int32
                    type: integer
                  pack:
                    description: Pack names the ClusterPack. It is empty for one that
                      the command line has applied.
                    type: string
                  version:
                    description: Version is the pack's.
                    type: string
                required:
                - at
                - digest
                - number
                - version
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
