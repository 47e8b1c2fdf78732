apiVersion: v1
data:
  document.json: '{"format":1,"good":{"kind":"PackList","subject":"team/prod","sequence":7,"payload":"eyJmb3JtYXQiOjEsInBhY2tzIjpbeyJuYW1lIjoic2hvcCIsInZlcnNpb24iOiIxLjIuMCIsImRpZ2VzdCI6InNoYTI1NjoxZGFjYzQzNzM1ZTIwMGEzZDViZjJkNjdkYzczN2ZlMGI5YTQ0ZjQ2YzhhYmI4MmQ1Zjg4OTViMzM2OTRmMjEzIiwic2lnbmF0dXJlIjp7ImtleUlEIjoiNTFjM2NiMGNkNzJmNmYxZSIsInZhbHVlIjoibUNua0JQRzhtaERDSFltbnVrNmRwSlFacWxFMkM5MnZSSmxWQmgyUW0zSGNDVUVIT3d4NjdoQzJmSUdpTVFwOHNXU05sa3FkcE9CR1RLWk9wQ1RQQ1E9PSJ9LCJyZXZva2VkIjp0cnVlfV19","signature":{"keyID":"51c3cb0cd72f6f1e","value":"Sw5xM9rgEglnMWHEFBu8I3W4Iu5YzF5YYZ/OBIoM1vjWTAdBMpCA2i7dE8YDd0+BlKjTdMTkiak2jM7W67N2Bg=="}},"refusal":{"reason":"Replayed","message":"A
    PackList was refused."}}'
kind: ConfigMap
metadata:
  name: document-packlist
  namespace: lemnos-agent
