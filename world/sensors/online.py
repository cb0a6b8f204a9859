"""The logs of services on the internet: single sign-on, mail and documents, and CloudTrail."""

import json
import zlib

from blueteam_env.world import events
from blueteam_env.world.sensors.log import Sensor, sees

_FAILURES = {
    None: (0, None),
    "password": (50126, "Invalid username or password."),
    "second factor": (500121, "Authentication failed during strong authentication request."),
}
_READS = ("Get", "List", "Describe", "Lookup", "Head")


class Online(Sensor):
    @sees(events.SignIn)
    def _sign_in(self, e: events.SignIn) -> None:
        code, reason = _FAILURES[e.failure]
        is_registered = e.machine.owner is not None
        self.write(
            "sso",
            e,
            "office",
            userPrincipalName=self.org.mailbox(e.account),
            appDisplayName=e.application,
            ipAddress=e.uplink.ip,
            countryOrRegion=e.uplink.country,
            isp=e.uplink.isp,
            deviceName=e.machine.name if is_registered else None,
            errorCode=code,
            failureReason=reason,
            authenticationMethod=e.method,
            sessionId=e.session,
            userAgent=e.machine.user_agent,
            isManaged="false" if e.machine.role == "outside" else "true",
        )

    @sees(events.OfficeOperation)
    def _operation(self, e: events.OfficeOperation) -> None:
        self.write(
            "office_audit",
            e,
            "office",
            UserId=self.org.mailbox(e.account),
            Operation=e.operation,
            ObjectId=e.target,
            Parameters=e.parameters,
            ClientIP=e.uplink.ip,
            SessionId=e.session,
        )

    @sees(events.Mail)
    def _mail(self, e: events.Mail) -> None:
        is_ours, is_for_us = (
            each.endswith(f"@{self.org.domain}") for each in (e.sender, e.recipient)
        )
        # Whether a domain is set up for DMARC has nothing to do with its owner's intentions.
        is_signed = is_ours or zlib.crc32(e.sender.partition("@")[2].encode()) % 4 > 0
        self.write(
            "mail",
            e,
            "mail",
            SenderFromAddress=e.sender,
            RecipientEmailAddress=e.recipient,
            Subject=e.subject,
            FileName=e.attachment,
            Url=e.link,
            SenderIPv4=e.source,
            DeliveryAction="Delivered",
            EmailDirection="Inbound" if not is_ours else "Intra-org" if is_for_us else "Outbound",
            AuthenticationDetails="dmarc=pass" if is_signed else "dmarc=none",
        )

    @sees(events.CloudCall)
    def _cloud_call(self, e: events.CloudCall) -> None:
        number, name = self.org.cloud_account, e.account.name
        arn = (
            f"arn:aws:sts::{number}:assumed-role/{e.role}/{name}"
            if e.role
            else f"arn:aws:iam::{number}:user/{name}"
        )
        self.write(
            "cloudtrail",
            e,
            "aws",
            userIdentity_arn=arn,
            userIdentity_type="AssumedRole" if e.role else "IAMUser",
            userIdentity_accessKeyId=e.key,
            eventName=e.name,
            eventSource=f"{e.service}.amazonaws.com",
            awsRegion=e.region,
            sourceIPAddress=e.uplink.ip,
            userAgent=e.user_agent,
            requestParameters=e.parameters,
            responseElements=json.dumps(e.response, separators=(",", ":")) if e.response else None,
            errorCode="AccessDenied" if e.is_denied else None,
            readOnly="true" if e.name.startswith(_READS) else "false",
        )
