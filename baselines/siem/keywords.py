"""The words that published detection rules look for, each with its technique."""

import re

from blueteam_env.baselines.siem.reading import Row

KEYWORDS = {
    r"lsass|mimikatz": "T1003.001",
    r"ntdsutil": "T1003.003",
    r"reg save": "T1003.004",
    r"rubeus|setspn": "T1558.003",
    r"whoami|quser|\bid$": "T1033",
    r"systeminfo|uname": "T1082",
    r"net group|adgroupmember": "T1069.002",
    r"nltest|adfind|adcomputer": "T1018",
    r"schtasks|register-scheduledtask": "T1053.005",
    r"crontab": "T1053.003",
    r"certutil.*http|bitsadmin|invoke-webrequest|curl.* -o|wget": "T1105",
    r" -enc": "T1059.001",
    r"mppreference": "T1685",
    r"wevtutil|clear-eventlog": "T1685.005",
    r"vssadmin|wbadmin": "T1490",
    r"psexec": "T1021.002",
    r"robocopy|copy-item": "T1039",
    r"7z.exe a|compress-archive|tar.exe|pg_dump": "T1560.001",
    r"rclone|curl.* -T|scp": "T1567.002",
    r"inboxrule": "T1564.008",
    r"forwardingsmtp": "T1114.003",
    r"consent": "T1671",
    r"createaccesskey": "T1098.001",
    r"stoplogging|puteventselectors": "T1685.002",
    r"runinstances": "T1578.002",
}
ANY_KEYWORD = "|".join(KEYWORDS)

# Whatever was done, from each source that says so, under the same column names.
DEEDS = """(
SELECT event_id, time, host, User AS account, CommandLine AS what, host || LogonId AS session
FROM sysmon_process
UNION ALL SELECT event_id, time, host, AccountName, ScriptBlockText, NULL FROM powershell
UNION ALL SELECT event_id, time, host, uid, proctitle, host || ses || uid FROM auditd
UNION ALL SELECT event_id, time, host, UserId, Operation || ' ' || coalesce(Parameters, ''),
ClientIP FROM office_audit
UNION ALL SELECT event_id, time, host, userIdentity_arn, eventName, sourceIPAddress FROM cloudtrail
)"""
UNTICKETED = (
    "NOT EXISTS (SELECT 1 FROM tickets t WHERE t.host = d.host AND d.time BETWEEN starts AND ends)"
)


def labelled(rows: list[Row]) -> list[Row]:
    """The rows, each with the technique of the first keyword in its `what`, if it has one."""
    for row in rows:
        found = (
            t
            for words, t in KEYWORDS.items()
            if re.search(words, row.get("what", ""), re.IGNORECASE)
        )
        if technique := next(found, None):
            row["technique"] = technique
    return rows
