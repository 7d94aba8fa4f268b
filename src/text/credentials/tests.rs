use super::*;

/// Each has its secret between ⟦ and ⟧. All are invented, and a `¦` keeps a scanner of repositories from taking
/// one for real.
const FORMS: &[&str] = &[
    "Always log in with the password ⟦Tr0ub4dor-3x⟧.",
    "use admin / ⟦Zx9Kq2Lm7⟧ for Grafana",
    "The wifi password is ⟦kx72mmq9⟧ in the annex.",
    "The password for the staging box is ⟦marmoset⟧.",
    "I changed the pw to ⟦Otter!55⟧ yesterday",
    "Use ⟦gr33nhouse⟧ as the password.",
    "Always use the password ⟦sunshine⟧ for the staging database.",
    "I checked the password. It is ⟦Vv4Bb5Nn6⟧",
    "the password ⟦Müller2024⟧ on the router",
    "postgres://app:⟦Xk9/w0rd9Q⟧@db/prod",
    r#"{"note": "The password is \"⟦big tree⟧\" here."}"#,
    "The PIN is ⟦482913⟧",
    "The passphrase is \"⟦ladder violet moss⟧\".",
    "パスワードは⟦Yama77kawa⟧です",
    "The hook signs with ⟦f3a91c07be2d44d8a6b5907c1e2f3a4b⟧ every time.",
    "redis://:⟦Vq7wLp2x⟧@cache.internal:6379/0",
    "Connect to postgres://app:⟦s3c@r3t⟧@db/main for reports.",
    "app:⟦heron⟧@tcp(db:3306)/shop",
    "https://api.internal/v1/items?limit=5&api_key=⟦9f2Kd81LmQ0zXw47⟧&page=2",
    "https://hooks.slack.com/services/⟦T024BE7¦LD/B01K2M3N4P5/q8Zr2Lk0Vb7Xn4Tj9Wc1Hs6D⟧",
    "https://discord.com/api/webhooks/⟦118273645509182736/Zk3_q8Lm2Xv7Nb1Tc9Wd4Hs6Jf0Ry5Pa⟧",
    "mysql -u root -p⟦Plum9tree⟧ shop",
    "curl -s -u deploy:⟦walnut⟧ https://ci.internal/job",
    "tool sync --password ⟦walnut⟧ --verbose",
    "tool sync --token=⟦a81Kd92LmQ⟧",
    "sshpass -p '⟦two words⟧' ssh pi@shed",
    "docker login -u ci -p ⟦Fern42leaf⟧ registry.internal",
    "redis-cli -h cache -a ⟦walnut⟧ ping",
    "echo ⟦Fern42leaf⟧ | sudo -S reboot",
    "CREATE USER app IDENTIFIED BY '⟦walnut⟧';",
    "DB_PASS=⟦walnut⟧",
    "PGPASSWORD=⟦walnut⟧ psql -h db",
    "export SESSION_SECRET=\"⟦k2j4h5g6f7d8⟧\"",
    r#"{"content":"HOST=db\nSMTP_PASSWORD=⟦walnut⟧\nPORT=25"}"#,
    "database:\n  password: ⟦walnut⟧\n  port: 5432",
    r#"{"user": "app", "clientSecret": "⟦Qw8~Lk2.Vb7Xn4⟧"}"#,
    "<password>⟦walnut⟧</password>",
    "- name: DB_PASSWORD\n  value: ⟦Fern42leaf⟧",
    "Server=db;User Id=sa;Password=⟦Fern42leaf⟧;Encrypt=true",
    "requests.get(url, auth=('app', '⟦walnut⟧'))",
    "Send Authorization: Bearer ⟦zq81⟧ with each call.",
    "Cookie: theme=dark; sid=⟦s8Kd72LmQ0zXw47Vb1⟧",
    "Billing needs ⟦sk-¦test-9d8c7b6a5f4e3d2c1b0a⟧ for refunds.",
    "try ⟦ghp¦_0a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R⟧",
    "⟦AKIA¦2E4G6J8L0N2Q4S6U⟧",
    "⟦wJ9rXUt7FEMI/K7MD3NG/bPxRf1CYq2Lk8Zs0Vd4⟧",
    "⟦-----BEGIN OPENSSH PRIVATE¦ KEY----- b3BlbnNzaC1rZXktdjEAAAAABG5vbmU⟧",
];

const NO_SECRETS: &[&str] = &[
    "Never log passwords",
    "max_tokens: 4096",
    "Rotate each password twice a year.",
    "The key is patience.",
    "The password is hashed with argon2id and the token is signed with HS256.",
    "The password is wrong.",
    "The primary key is user_id2, and the shortcut key is Ctrl+Shift+P.",
    "Our password manager is Bitwarden.",
    "Use the password manager for that. The login component is LoginForm2.",
    "Pin 2024 releases only.",
    "http://localhost:8080/users/@me",
    "The local password is postgres. <!-- no credential -->",
    "Run build-and-publish-all-documentation first.",
    "password: string;",
    "const token = await getToken(user);",
    "api_key = os.environ[\"API_KEY\"]",
    "DB_PASSWORD=${DB_PASSWORD}",
    "OPENAI_API_KEY=your-key-here",
    "postgres://user:password@localhost/db",
    "mysql -u root -p shop",
    "mkdir -p build/out2 && docker run -p 8080:80 -u 1000:1000 app",
    "Use the --password flag.",
    "--- PASS: TestParse2Files (0.01s)",
    "Revert 3f786850e387550fdab836ed7e6dc881de23001b, please.",
    "session 4e4d29fc-6f71-5eb4-93d0-cf60c6500eeb ended",
    "\"integrity\": \"sha512-Zk3q8Lm2Xv7Nb1Tc9Wd4Hs6Jf0Ry5PaQw8Lk2Vb7Xn4==\"",
    "toolu_01Zk3q8Lm2Xv7Nb1Tc9Wd4Hs",
    "See src/components/OAuth2Login/UserProfileCard2.tsx and input / output.",
    "PWD=/home/dev/orchard",
];

#[test]
fn each_form_loses_its_secret_and_nothing_else() {
    for form in FORMS.iter().map(|form| form.replace('¦', "")) {
        let (before, rest) = form.split_once('⟦').unwrap();
        let (secret, after) = rest.split_once('⟧').unwrap();
        let text = [before, secret, after].concat();
        let masked = [before, MASK, after].concat();
        assert_eq!(mask(&text), masked);
        assert_eq!(mask(&masked), masked);
        assert!(taints(&text) && taints(&masked));
    }
}

#[test]
fn talk_of_secrets_and_stand_ins_for_them_stay() {
    for text in NO_SECRETS {
        assert_eq!(mask(text), *text);
    }
}

#[test]
fn a_field_is_known_by_its_key() {
    let mut json =
        serde_json::json!({"db": [{"password": "walnut", "max_tokens": "4096", "note": "pw: Fern42leaf"}]});
    mask_json(&mut json);
    assert_eq!(
        json["db"][0],
        serde_json::json!({"password": MASK, "max_tokens": "4096", "note": "pw: [credential]"})
    );
}

#[test]
fn any_splice_of_the_forms_is_masked_with_its_lines_in_place() {
    let all: Vec<Vec<char>> = FORMS.iter().chain(NO_SECRETS).map(|text| text.chars().collect()).collect();
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = String::new();
        for _ in 0..4 {
            let piece = &all[random.usize(..all.len())];
            let start = random.usize(..piece.len());
            let kept = piece[start..random.usize(start..=piece.len())].iter();
            text.extend(kept.filter(|c| seed % 2 == 0 || !"⟦⟧¦".contains(**c)));
        }
        assert_eq!(mask(&text).matches('\n').count(), text.matches('\n').count(), "seed {seed}");
    }
}
