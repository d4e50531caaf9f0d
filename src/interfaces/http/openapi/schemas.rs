//! Rewrites the derived schemas into the plain forms that generators of clients understand.

use serde_json::{Map, Value, json};

const NUMBER: &str = "#/components/schemas/Number";

pub fn simplify(document: &mut Value) {
    let schemas = &mut document["components"]["schemas"];
    // Generators make little of `allOf`, and a board that is read has every setting.
    let mut fields = schemas["BoardSettings"]["properties"].clone();
    for name in ["Board", "SavedBoard"] {
        let own = schemas[name]["allOf"][1]["properties"].take();
        let all = fields.as_object_mut().expect("settings have fields");
        all.extend(own.as_object().cloned().unwrap_or_default());
        schemas[name] = json!({"type": "object", "required": Vec::from_iter(all.keys()), "properties": all});
    }
    schemas.as_object_mut().map(|schemas| schemas.remove("Number"));
    visit(document);
}

fn visit(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(visit),
        Value::Object(members) => {
            members.iter_mut().filter(|(name, _)| !name.starts_with("example")).for_each(|(_, member)| visit(member));
            make_plain(members);
        }
        _ => {}
    }
}

fn make_plain(schema: &mut Map<String, Value>) {
    if schema.get("$ref").is_some_and(|target| target == NUMBER) {
        schema.remove("$ref");
        schema.extend([("type".to_owned(), json!("number")), ("format".to_owned(), json!("double"))]);
    }
    if schema.get("oneOf").is_some_and(|choices| choices[0]["type"] == "number") {
        let mut number = schema["oneOf"][0].take();
        number["type"] = json!(["number", "null"]);
        *schema = number.as_object().cloned().unwrap_or_default();
    }
    // Some generators take a field with a default for one that is always there, and others send the default.
    if let Some(default) = schema.remove("default").filter(|default| !default.is_null()) {
        let description = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        schema.insert("description".to_owned(), format!("{description} Default: `{default}`.").trim().into());
    }
    if schema.get("format").is_some_and(|format| format == "uint32" || format == "uint64") {
        schema.insert("format".to_owned(), json!("int64"));
    }
    if schema.get("type").is_some_and(|kind| kind == "object" || kind[0] == "object") {
        // An object without fields takes any, and one with fields may get more in a later release.
        schema.retain(|name, _| name != "additionalProperties" && name != "propertyNames");
        if !schema.contains_key("properties") {
            schema.insert("additionalProperties".to_owned(), json!(true));
        }
    }
}
