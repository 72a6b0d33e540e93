"""List a Graph mailbox and fetch each mail in turn, on one kept connection. It unwraps and syncs nothing."""

import hashlib
import ssl
import sys
from pathlib import Path
from urllib.parse import quote

import httpx

url, ca_file, tenant, client_id, secret, mailbox, folder = sys.argv[1:]
with httpx.Client(verify=ssl.create_default_context(cafile=ca_file)) as http:
    scope = "https://graph.microsoft.com/.default"
    form = {"grant_type": "client_credentials", "client_id": client_id, "client_secret": secret, "scope": scope}
    token = http.post(f"{url}/{tenant}/oauth2/v2.0/token", data=form).json()["access_token"]
    http.headers.update({"Authorization": f"Bearer {token}", "Prefer": 'IdType="ImmutableId", odata.maxpagesize=500'})
    link = f"{url}/v1.0/users/{mailbox}/mailFolders/inbox/messages?$select=id&$top=500"
    while link:
        page = http.get(link).raise_for_status().json()
        for item in page["value"]:
            raw = http.get(
                f"{url}/v1.0/users/{mailbox}/messages/{quote(item['id'], safe='')}/$value"
            ).raise_for_status()
            Path(folder, hashlib.sha256(raw.content).hexdigest()).write_bytes(raw.content)
        link = page.get("@odata.nextLink")
