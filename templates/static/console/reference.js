// Its validator badge would call another host.
SwaggerUIBundle({ url: "/v1/openapi.json", dom_id: "#reference", validatorUrl: null, deepLinking: true, filter: true });
